//go:build reference

// Package reference checks the real binary on third-party models, images and clips.
// Run it with scripts/test-reference.
package reference

import (
	"os"
	"testing"

	"andon/internal/rig"
	"andon/internal/rig/mats"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(rig.MainWithBinary(m))) }

var data = rig.Reference
