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

func TestLiveStreamIsNeverEarlyAndSkipsNothing(t *testing.T) {
	belt, start := smallBelt(t, func(o *Options) { o.Parts = 0 }), time.Now()
	live := belt.Live()
	_, found := live.PartIn(0)
	assert.False(t, found)
	got, _ := live.PartIn(time.Duration(belt.Part(1000).Frame) * 40 * time.Millisecond)
	assert.Equal(t, belt.Part(1000), got)
	time.Sleep(100 * time.Millisecond) // with no reader, the belt stands

	server := httptest.NewServer(live)
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	require.NoError(t, err)
	defer response.Body.Close()
	_, parameters, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	require.NoError(t, err)

	stream, last := multipart.NewReader(response.Body, parameters["boundary"]), -1
	for range 5 {
		part, err := stream.NextPart()
		require.NoError(t, err)
		n, err := strconv.Atoi(part.Header.Get("X-Frame"))
		require.NoError(t, err)
		require.Equal(t, last+1, n)
		require.LessOrEqual(t, float64(n), 25*time.Since(start).Seconds(), "no frame comes early")
		data, err := io.ReadAll(part)
		require.NoError(t, err)
		img, err := picture.Decode(data)
		require.NoError(t, err)
		requireShows(t, belt, n, img)
		img.Close()
		last = n
	}
}
