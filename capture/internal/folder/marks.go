package folder

import "time"

type mark struct {
	version Version
	made    time.Time // zero if an earlier run made it
	missing time.Time // since when its file has been gone; zero while it is there
	deleted bool      // by us, so that it is certainly gone
}

// marks holds the version of each file that was last handed out.
type marks map[string]*mark

// expire removes and returns the names that are gone for good. A share that is not mounted looks
// just like a folder that was emptied, so absence alone proves nothing. It takes a file from before
// that is still there; or else much longer, and new files in the meantime.
func (m marks) expire(now time.Time, grace time.Duration, witnessOnly bool) (names []string) {
	var oldestPresent, newest time.Time
	anyPresent := false
	for _, mark := range m {
		if mark.missing.IsZero() && (!anyPresent || mark.made.Before(oldestPresent)) {
			oldestPresent, anyPresent = mark.made, true
		}
		if mark.made.After(newest) {
			newest = mark.made
		}
	}
	for name, mark := range m {
		if mark.missing.IsZero() {
			continue
		}
		gone := now.Sub(mark.missing)
		witnessed := anyPresent && oldestPresent.Before(mark.missing) && gone >= grace
		outlived := !witnessOnly && newest.After(mark.missing) && gone >= 24*grace
		if mark.deleted || witnessed || outlived {
			names = append(names, name)
			delete(m, name)
		}
	}
	return names
}
