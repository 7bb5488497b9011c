//go:build reference

// Package reference checks the real binary on third-party models, images and clips.
// Run it with scripts/test-reference.
package reference

import (
	"os"
	"path/filepath"
	"testing"

	"andon/internal/rig"
	"andon/internal/rig/mats"
)

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(rig.MainWithBinary(m))) }

// data is the absolute path of a file in the reference folder.
func data(path string) string { return filepath.Join(os.Getenv("ANDON_REFERENCE"), path) }
