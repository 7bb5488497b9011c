package capture

import (
	"errors"
	"time"

	"andon/capture/internal/folder"
	"andon/internal/picture"
)

// File times come from a clock that ticks only every few milliseconds.
const fileClockTick = 10 * time.Millisecond

// offerNext deals with one file, and reports whether there was one.
func (f *folderFeed) offerNext() bool {
	var file folder.File
	var found bool
	f.onDisk(func() { file, found = f.watcher.Next() })
	if !found {
		return false
	}
	rules := f.unpromptedRules()
	arrived := file.Arrived.Add(fileClockTick)
	if file.Seen.Before(arrived) {
		arrived = file.Seen
	}
	if len(rules) == 0 && !f.grabs.waitingSince(arrived) {
		f.arrears.cameUnasked()
		return true
	}
	var look *Look
	var version folder.Version
	f.onDisk(func() { look, version = f.read(file) })
	if look == nil {
		return true
	}
	f.watcher.Take(file, version)
	f.update(func(s *Status) { s.Frames, s.LastFrame = s.Frames+1, file.Seen })
	look.Fingerprint, look.Leftover = version.Fingerprint(), !file.Seen.After(f.firstPoll)
	look.done = func(stored error, readable bool) { f.finish(file, version, stored, readable) }
	if len(rules) == 0 {
		f.grabs.answerFirst(arrived, look)
		return true
	}
	if f.grabs.waitingSince(arrived) {
		f.grabs.answerFirst(arrived, look.copy())
	} else {
		f.arrears.cameUnasked()
	}
	look.Rules = rules
	f.queue.add(look, nil)
	return true
}

// read returns nil for a file that may still be on its way in. Only decoding can tell, so that is
// left to the Look only once the file has lain still for too long to be an upload.
func (f *folderFeed) read(file folder.File) (*Look, folder.Version) {
	data, err := picture.ReadFile(file.Path)
	version := folder.VersionOf(file, data, f.spec.DeleteAfter)
	if !file.Unchanged() {
		f.watcher.Defer(file, time.Now())
		return nil, version
	}
	look := lookAt(file)
	look.load = func() ([]*Frame, error) {
		if err != nil {
			return nil, err
		}
		return f.noteSize(decodeFile(data, f.spec.Masks))
	}
	still, patience := time.Since(file.Seen), f.timing.folder.Partial
	if f.spec.Once {
		still, patience = max(still, time.Since(file.Arrived)), f.timing.folder.Damaged
	}
	if still >= patience {
		return look, version
	}
	_, broken := look.Frames()
	if !errors.Is(broken, picture.ErrIncomplete) {
		patience = f.timing.folder.Damaged
	}
	if broken != nil && still < patience {
		f.watcher.Defer(file, time.Now().Add(patience-still))
		return nil, version
	}
	return look, version
}

func lookAt(file folder.File) *Look {
	return &Look{Time: file.Seen, Scene: file.Modified, Source: file.Name}
}

func (f *folderFeed) finish(file folder.File, version folder.Version, stored error, readable bool) {
	if stored != nil {
		f.watcher.Retry(file, version)
		f.wake.raise()
	} else if f.spec.DeleteAfter && readable {
		if err := f.watcher.Delete(file, version); err != nil {
			f.log.Warn("cannot delete an inspected image", "error", err)
		}
	}
}

// deleteLeftover completes what a crash interrupted, between the record and the deletion.
func (f *folderFeed) deleteLeftover(file folder.File, version folder.Version) {
	if img, err := picture.Load(file.Path); err == nil {
		img.Close()
		f.finish(file, version, nil, true)
	}
}
