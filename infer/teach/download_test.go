package teach

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeepsOnlyTheRightDownload(t *testing.T) {
	t.Setenv("ANDON_CACHE", t.TempDir())
	source, _ := classifier{opset: 17, stages: 5, blocks: 1}.write(t, "")
	file, err := os.ReadFile(source)
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/whole", http.StatusFound)
		case "/whole":
			_, _ = w.Write(file)
		case "/longer":
			_, _ = w.Write(append(file, 0))
		case "/other":
			_, _ = w.Write(make([]byte, len(file)))
		case "/cut":
			w.Header().Set("Content-Length", fmt.Sprint(len(file)))
			_, _ = w.Write(file[:100])
		case "/dropped":
			panic(http.ErrAbortHandler)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	download := Download{Name: "net.onnx", Size: int64(len(file)), SHA256: fmt.Sprintf("%x", sha256.Sum256(file))}
	cached := func() bool {
		_, there, err := download.Cached()
		require.NoError(t, err)
		return there
	}
	path, _, err := download.Cached()
	require.NoError(t, err)

	for route, says := range map[string]string{"/longer": "SHA-256", "/other": "SHA-256", "/cut": "EOF", "/dropped": "EOF", "/absent": "404"} {
		download.URL = strings.Replace(server.URL, "//", "//user:secret@", 1) + route + "?token=secret"
		err := download.Fetch(t.Context(), path, io.Discard)
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), "secret")
		left, _ := os.ReadDir(filepath.Dir(path))
		assert.Empty(t, left, route)
	}
	assert.False(t, cached())
	download.URL = server.URL + "/moved"
	require.NoError(t, download.Fetch(t.Context(), path, io.Discard))
	assert.True(t, cached())

	defer func(usual Download) { Default = usual }(Default)
	Default = download
	backbone, err := OpenBackbone(path)
	require.NoError(t, err, "the default backbone needs no card")
	assert.Equal(t, imageNet.Mean, backbone.input.Mean)

	require.NoError(t, os.Truncate(path, 100))
	assert.False(t, cached())
}
