package capture

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"andon/capture/internal/stream"
	"andon/internal/core"
	"andon/internal/picture"
)

// Kind is the sort of thing that a source names.
type Kind string

// The kinds of source.
const (
	RTSP   Kind = "rtsp"
	HTTP   Kind = "http" // a snapshot address or an MJPEG stream
	Device Kind = "device"
	Video  Kind = "video"
	Folder Kind = "folder"
	Posted Kind = "api" // the source is this word
)

// Spec describes one camera.
type Spec struct {
	// Credentials may also stand in Source, raw or percent-encoded. These fields outrank them.
	ID, Source, Username, Password string
	Masks                          []core.Zone
	// DeleteAfter deletes a folder's image once its Look is Done(nil), unless it was unreadable.
	// Images that were inspected without it stay.
	DeleteAfter bool
	// Once reads a file or folder at full speed, dropping nothing, and then closes Looks.
	// A live source is read as always, but its first failure is its end.
	Once bool
	// Ledger is for folders. Without one, nothing is remembered across a restart.
	Ledger Ledger
}

// Watch is what one rule wants of a camera.
type Watch struct {
	Rule    string
	Trigger core.Trigger
	Zone    core.Zone
	Every   time.Duration // for core.OnInterval
	WorstOf int           // for core.OnPart: how many frames of each part, up to MaxWorstOf
}

// MaxWorstOf bounds the frames that are held for one part.
const MaxWorstOf = 16

// Ledger says which of a folder's files were inspected. The agent keeps it in the same transaction
// as the records, by storing each Look's Source and Fingerprint.
type Ledger interface {
	// Marks maps file names, relative to the folder, to fingerprints.
	Marks() (map[string]string, error)
	// Forget drops the marks of files that are gone for good.
	Forget(names []string) error
}

var videoExtensions = strings.Fields(`.mp4 .m4v .mov .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .ps .dav
	.flv .wmv .asf .3gp .mjpg .mjpeg .h264 .264 .h265 .265 .hevc .y4m`)

// KindOf takes a URL, the word "api" or an absolute path. A path that does not exist yet is a
// Video if it has a video's extension, and otherwise a Folder. Errors never repeat a URL.
func KindOf(source string) (Kind, error) {
	if source == string(Posted) {
		return Posted, nil
	}
	if filepath.IsAbs(source) {
		return kindOfPath(source)
	}
	scheme, _, _ := strings.Cut(source, "://")
	kind, known := map[string]Kind{"rtsp": RTSP, "rtsps": RTSP, "http": HTTP, "https": HTTP}[strings.ToLower(scheme)]
	if !known {
		return "", core.Invalidf("the source must be an rtsp://, rtsps://, http:// or https:// address, " +
			"the path of a device, a video file or a folder, or the word api")
	}
	if _, err := stream.ParseAddress(source, "", ""); err != nil {
		return "", core.Invalid(err)
	}
	return kind, nil
}

func kindOfPath(path string) (Kind, error) {
	info, err := os.Stat(path)
	exists := err == nil
	switch {
	case exists && info.IsDir():
		return Folder, nil
	case exists && info.Mode()&os.ModeCharDevice != 0:
		return Device, nil
	case picture.IsImageName(path):
		return "", core.Invalidf("%s is a single image: name its folder as the source", path)
	case exists && !info.Mode().IsRegular():
		return "", core.Invalidf("%s is not a device, a video file or a folder", path)
	case exists || slices.Contains(videoExtensions, strings.ToLower(filepath.Ext(path))):
		return Video, nil
	case strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/"):
		return Device, nil
	}
	return Folder, nil
}
