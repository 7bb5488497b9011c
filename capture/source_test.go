package capture

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"andon/internal/core"
	"andon/internal/rig"
)

func TestKindOf(t *testing.T) {
	folder := t.TempDir()
	for source, want := range map[string]Kind{
		"api": Posted, "rtsp://cam/1": RTSP, "RTSPS://u:" + hardPassword + "@cam:322": RTSP, "https://cam/a.jpg": HTTP,
		"/dev/video9": Device, "/dev/v4l/by-id/usb-x": Device, "/dev/shm/not-yet": Folder,
		folder: Folder, filepath.Join(folder, "new"): Folder, filepath.Join(folder, "new.MP4"): Video,
		rig.WriteFile(t, folder, "export.bin", ""): Video,
	} {
		kind, err := KindOf(source)
		assert.NoError(t, err)
		assert.Equal(t, want, kind, source)
	}
	for _, source := range []string{"", "ftp://u:secret@cam", "rtsp://", "rtsp://u:secret@cam:port", "rtsp:/u:secret@cam", "/a.jpg"} {
		_, err := KindOf(source)
		if assert.ErrorIs(t, err, core.ErrInvalid, source) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}
