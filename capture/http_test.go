package capture

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icholy/digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/simline"
)

func serveHTTP(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func TestSnapshotsAreFetchedOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	source := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(jpeg(t, float64(20*requests.Add(1)))) })
	camera := start(t, Spec{Source: source}, []Watch{external})
	camera.await(Running)
	for i := range 3 {
		assert.InDelta(t, 20*(i+2), camera.grab().stats.Brightness, 1)
	}
	camera.SetWatches([]Watch{every(300 * time.Millisecond)})
	first := camera.next()
	last := camera.until(func(look seen) bool { return look.number() >= first.number()+3 })
	assert.Greater(t, last.Time.Sub(first.Time), 590*time.Millisecond, "the first may be late by almost an interval")
}

func TestHTTPCamerasLogInByBasicOrDigest(t *testing.T) {
	challenge := &digest.Challenge{Realm: "camera", Nonce: "abc", QOP: []string{"auth"}}
	for scheme, admits := range map[string]func(*http.Request) bool{
		`Basic realm="camera"`: func(r *http.Request) bool {
			user, password, _ := r.BasicAuth()
			return user == "admin" && password == hardPassword
		},
		challenge.String(): func(r *http.Request) bool {
			_, _, basic := r.BasicAuth()
			assert.False(t, basic, "the password was sent in the clear")
			given, err := digest.ParseCredentials(r.Header.Get("Authorization"))
			if err != nil {
				return false
			}
			right, _ := digest.Digest(challenge, digest.Options{Method: r.Method, URI: given.URI, Count: given.Nc, Cnonce: given.Cnonce, Username: "admin", Password: hardPassword})
			return given.Response == right.Response
		},
	} {
		t.Run(scheme[:5], func(t *testing.T) {
			t.Parallel()
			source := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
				if !admits(r) {
					w.Header().Set("WWW-Authenticate", scheme)
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				_, _ = w.Write(jpeg(t, 90))
			})
			look, err := Probe(patient(t), Spec{Source: strings.Replace(source, "//", "//admin:"+hardPassword+"@", 1) + "/still.jpg"})
			require.NoError(t, err)
			assert.InDelta(t, 90, examine(t, look).stats.Brightness, 1)
			_, err = Probe(patient(t), Spec{Source: source, Username: "admin", Password: "wrong"})
			assert.ErrorContains(t, err, "refused the login")
		})
	}
}

func TestWhatAnHTTPCameraGetsWrongIsNamedWithoutItsAddress(t *testing.T) {
	half := jpeg(t, 90)
	for cause, handler := range map[string]http.HandlerFunc{
		"nothing at this path": http.NotFound,
		"no usable picture":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") },
		"cut short":            func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(half[:len(half)-20]) },
		"no image within":      func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"in a circle":          func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.String(), http.StatusFound) },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			camera := start(t, Spec{Source: serveHTTP(t, handler) + "/cgi?pwd=hunter2"}, []Watch{each}, func(times *timing) {
				if cause == "no image within" {
					times.stream.Silence = 100 * time.Millisecond
				}
			})
			err := camera.next().err
			if cause == "no image within" { // a busy machine may run out of that time while it connects
				err = camera.until(func(look seen) bool { return strings.Contains(look.err.Error(), cause) }).err
			}
			require.ErrorContains(t, err, cause)
			assert.NotContains(t, err.Error()+camera.logged.String(), "hunter2")
		})
	}
}

func TestPartsAreFoundInAnMJPEGStream(t *testing.T) {
	t.Parallel()
	belt, _ := beltVideo(t, func(o *simline.Options) { o.Parts = 3 })
	source := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		// As many cameras do, it declares a boundary other than the one that it uses.
		w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=--frame")
		for n := range belt.Frames() {
			img := belt.Frame(n)
			data, err := picture.EncodeJPEG(img)
			img.Close()
			assert.NoError(t, err)
			fmt.Fprintf(w, "--frame\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n", data)
		}
	})
	looks := start(t, Spec{Source: source, Once: true}, []Watch{{Rule: "part", Trigger: core.OnPart, Zone: belt.Zone()}}).all()
	require.Len(t, looks, 4)
	for i, part := range belt.Truth() {
		assert.InDelta(t, part.Frame, looks[i].number(), 1)
	}
	assert.ErrorContains(t, looks[3].err, "closed the stream")
}
