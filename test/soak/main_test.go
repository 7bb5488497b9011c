// Package soak holds the promises of the manual against real processes under faults.
// docs/soak.md gives the method, and scripts/soak runs the long forms.
package soak

import (
	"flag"
	"os"
	"testing"

	"andon/internal/rig"
)

var (
	seed       = flag.Uint64("seed", 1, "chooses the faults, the parts and the policies")
	faultCount = flag.Int("faults", 0, "how many faults; 0 is one of each kind")
	length     = flag.Duration("for", 0, "how long the steady run lasts; 0 leaves it out")
	rate       = flag.Float64("rate", 50, "pictures a second in the steady run")
	raceBinary = flag.String("race-binary", "", "an andon built with -race, for the last station")
)

func TestMain(m *testing.M) {
	status, ran := runWithOwnMounts()
	if !ran {
		status = rig.MainWithBinary(m)
	}
	os.Exit(status)
}
