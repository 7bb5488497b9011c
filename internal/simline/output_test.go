package simline

import (
	"context"
	"io"
	"mime"
	"mime/multipart"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/internal/picture"
)

// requireShows allows for lossy compression, which changes far less than one frame's movement.
func requireShows(t *testing.T, belt *Belt, n int, img gocv.Mat) {
	t.Helper()
	want := belt.Frame(n)
	defer want.Close()
	require.Less(t, gocv.NormWithMats(want, img, gocv.NormL1)/float64(3*img.Total()), 4.5, "frame %d", n)
}

func TestVideoHoldsEveryFrame(t *testing.T) {
	belt, path := smallBelt(t, func(*Options) {}), filepath.Join(t.TempDir(), "belt.mp4")
	require.NoError(t, belt.WriteVideo(t.Context(), path))
	video, err := gocv.VideoCaptureFile(path)
	require.NoError(t, err)
	defer video.Close()
	assert.Equal(t, "h264", video.CodecString())
	img, n := gocv.NewMat(), 0
	defer img.Close()
	for ; video.Read(&img); n++ {
		requireShows(t, belt, n, img)
	}
	assert.Equal(t, belt.Frames(), n)
}

func TestCancelledVideoLeavesNoFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	path := filepath.Join(t.TempDir(), "belt.mp4")
	assert.ErrorIs(t, smallBelt(t, func(*Options) {}).WriteVideo(ctx, path), context.Canceled)
	assert.NoFileExists(t, path)
}

func TestLiveStreamKeepsToTheClock(t *testing.T) {
	belt, start := smallBelt(t, func(o *Options) { o.Parts = 0 }), time.Now().Add(-time.Hour)
	live := belt.Live(start)
	server := httptest.NewServer(live)
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	require.NoError(t, err)
	defer response.Body.Close()
	_, parameters, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	require.NoError(t, err)

	stream, last := multipart.NewReader(response.Body, parameters["boundary"]), 25*3600-1
	for range 5 {
		part, err := stream.NextPart()
		require.NoError(t, err)
		n, err := strconv.Atoi(part.Header.Get("X-Frame"))
		require.NoError(t, err)
		require.Greater(t, n, last)
		require.LessOrEqual(t, float64(n), 25*time.Since(start).Seconds(), "no frame comes early")
		data, err := io.ReadAll(part)
		require.NoError(t, err)
		img, err := picture.Decode(data)
		require.NoError(t, err)
		requireShows(t, belt, n, img)
		img.Close()
		last = n
	}

	want := belt.Part(1000)
	got, _ := live.PartAt(start.Add(time.Duration(want.Frame)*40*time.Millisecond + 100*time.Millisecond))
	assert.Equal(t, want, got)
	_, found := live.PartAt(start)
	assert.False(t, found)
}
