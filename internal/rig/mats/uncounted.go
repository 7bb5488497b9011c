//go:build !matprofile

package mats

// NoneLeft cannot count Mats without the matprofile build tag, which scripts/test sets.
func NoneLeft(status int) int { return status }
