package enrol

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/access/certs"
	"andon/internal/core"
)

var connection = []setting{{"url", "mqtts://h:1"}, {"username", "s"}}

func TestEditKeepsWhatPeopleWrote(t *testing.T) {
	for before, after := range map[string]string{
		"station: s # here":                    "station: s # here\n\nmqtt:\n  url: mqtts://h:1\n  username: s\n",
		"\uFEFF---\r\nmqtt:\r\nstation: s\r\n": "\uFEFF---\r\nmqtt:\r\n  url: mqtts://h:1\r\n  username: s\r\nstation: s\r\n",
		"mqtt: {url: old, acks: broker,   # one\n  insecure: true}\n\n# next\nstation: s\n": "mqtt:                            # one\n  url: mqtts://h:1\n  username: s\n  acks: broker\n\n# next\nstation: s\n",
		`# top
mqtt:   # the centre
    # above
    url: "mqtt://old#1"   # why
    password:
        env: OLD   # from IT
    bandwidth:   200kB    # slow line

# cameras
cameras: [{id: a, url: b}]
`: `# top
mqtt:   # the centre
    username: s
    # above
    url: mqtts://h:1      # why
    # from IT
    bandwidth:   200kB    # slow line

# cameras
cameras: [{id: a, url: b}]
`,
	} {
		edited, err := withConnection(before, connection)
		require.NoError(t, err, before)
		assert.Equal(t, after, edited)
		again, err := withConnection(edited, connection)
		require.NoError(t, err)
		assert.Equal(t, after, again)
	}
	for _, config := range []string{`{"station": "s", "mqtt": {"url": "x"}}`, "mqtt:\n  username: &name s\nstation: *name\n"} {
		_, err := withConnection(config, connection)
		assert.ErrorIs(t, err, errCannotEdit)
	}
}

func TestEditKeepsEveryCommentOfTheReference(t *testing.T) {
	reference, err := os.ReadFile("../../../config/reference.yaml")
	require.NoError(t, err)
	edited, err := withConnection(string(reference), connection)
	require.NoError(t, err)
	for line := range strings.Lines(string(reference)) {
		_, comment, _ := strings.Cut(line, "#")
		assert.Contains(t, edited, comment)
	}
}

func FuzzParseToken(f *testing.F) {
	f.Add(Token{"secret", "pin", []string{"https://a:1", "https://[::1]:1"}}.Encode())
	f.Add("andon1_")
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseToken(text)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
			return
		}
		encoded := token.Encode()
		again, err := ParseToken(" " + encoded[:9] + "\r\n" + encoded[9:] + "\n")
		require.NoError(t, err)
		assert.Equal(t, token, again)
		_, err = ParseToken(encoded[:len(encoded)-4])
		assert.ErrorContains(t, err, "cut short")
	})
}

func newAuthority(t *testing.T) (*certs.Authority, tls.Certificate) {
	authority, err := certs.Open(t.TempDir())
	require.NoError(t, err)
	chain, err := authority.TLS().GetCertificate(nil)
	require.NoError(t, err)
	return authority, *chain
}

// granting is a hub that lets anyone in, and counts them.
func granting(t *testing.T, chain tls.Certificate, asked *atomic.Int32) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		_, _ = w.Write(wire.Encode(Grant{"mqtts://127.0.0.1:1", "secret", "the CA"}))
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{chain}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheTokenGoesOnlyToThePinnedHub(t *testing.T) {
	var right, wrong atomic.Int32
	authority, chain := newAuthority(t)
	_, other := newAuthority(t)
	borrowed := other
	borrowed.Certificate = [][]byte{other.Leaf.Raw, authority.Root().Raw}
	token := Token{"s", PinOf(authority.Root()), []string{granting(t, other, &wrong), granting(t, borrowed, &wrong)}}
	_, err := token.Redeem(t.Context(), "press")
	assert.ErrorContains(t, err, "not the one that the token names")

	token.URLs = append(token.URLs, granting(t, chain, &right))
	_, err = token.Redeem(t.Context(), "press")
	require.NoError(t, err)
	assert.EqualValues(t, 1, right.Load())
	assert.Zero(t, wrong.Load())

	_, err = token.endpoint("http://127.0.0.1:1")
	assert.ErrorContains(t, err, "must start with https://")
	_, err = Token{}.endpoint("http://hub.example")
	assert.ErrorContains(t, err, "loopback only")
}

func TestJoinStoresThePasswordNoMoreOpenlyThanTheConfig(t *testing.T) {
	var asked atomic.Int32
	authority, chain := newAuthority(t)
	token := Token{"s", PinOf(authority.Root()), []string{granting(t, chain, &asked)}}
	for configMode, passwordMode := range map[os.FileMode]os.FileMode{0o644: 0o600, 0o600: 0o600, 0o640: 0o640} {
		config := filepath.Join(t.TempDir(), "andon.yaml")
		require.NoError(t, os.WriteFile(config, []byte("station: press\n"), 0o600))
		require.NoError(t, os.Chmod(config, configMode))
		joined, err := Join(t.Context(), token, config, "press")
		require.NoError(t, err)
		require.Len(t, joined.Files, 3)
		for i, mode := range []os.FileMode{passwordMode, 0o644, configMode} {
			info, err := os.Stat(joined.Files[i])
			require.NoError(t, err)
			assert.Equal(t, mode, info.Mode(), joined.Files[i])
		}
	}

	config := filepath.Join(t.TempDir(), "andon.yaml")
	require.NoError(t, os.WriteFile(config, []byte(`{"station": "press"}`), 0o600))
	_, err := Join(t.Context(), token, config, "press")
	assert.ErrorIs(t, err, core.ErrInvalid)
	assert.EqualValues(t, 3, asked.Load(), "a config that cannot be edited must not cost the token")
}
