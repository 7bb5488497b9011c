//go:build matprofile

package mats

import (
	"fmt"
	"os"

	"gocv.io/x/gocv"
)

// NoneLeft turns a passing exit status into a failing one if a test left a Mat open.
// Use it in TestMain: os.Exit(mats.NoneLeft(m.Run())).
func NoneLeft(status int) int {
	if left := gocv.MatProfile.Count(); left > 0 && status == 0 {
		fmt.Fprintf(os.Stderr, "FAIL: %d Mats were never closed\n", left)
		_ = gocv.MatProfile.WriteTo(os.Stderr, 1)
		return 1
	}
	return status
}
