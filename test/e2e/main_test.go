// Package e2e drives the real binary, against real servers on loopback.
package e2e

import (
	"os"
	"testing"

	"andon/internal/rig"
	"andon/internal/rig/mats"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(rig.MainWithBinary(m))) }
