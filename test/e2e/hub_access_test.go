package e2e

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/access"
	"andon/internal/mqtt"
	"andon/internal/rig"
	"andon/internal/rig/site"
)

// guardedHub is the real binary as a hub, and the browser of its first engineer.
type guardedHub struct {
	*rig.Process
	t         *testing.T
	data      string
	client    *http.Client
	URL       string `json:"url"`
	Broker    string `json:"broker"`
	FirstLink string `json:"first_link"`
	JoinToken string `json:"join_token"`
}

// startGuardedHub trusts the pages by the PEM file ca, which is relative to the hub's folder.
func startGuardedHub(t *testing.T, data, ca string, flags ...string) *guardedHub {
	return runGuardedHub(t, hubCommand(data, flags...), data, ca)
}

func hubCommand(data string, flags ...string) *exec.Cmd {
	return exec.Command(rig.Binary(), append([]string{"hub", "--data", data, "--listen", "127.0.0.1:0", "--mqtt", "127.0.0.1:0", "--json"}, flags...)...)
}

func runGuardedHub(t *testing.T, command *exec.Cmd, data, ca string) *guardedHub {
	process := rig.Start(t, command)
	process.AwaitLog("the hub is running")
	rig.Wait(t, "the hub's addresses", func() bool { return strings.HasSuffix(process.Stdout(), "\n") })
	h := &rig.JSONLines[guardedHub](t, process.Stdout())[0]
	var trust *tls.Config
	if ca != "" {
		var err error
		trust, err = mqtt.Broker{CA: filepath.Join(data, ca)}.TLS()
		require.NoError(t, err)
	}
	jar, _ := cookiejar.New(nil)
	h.Process, h.t, h.data, h.client = process, t, data, &http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: trust}}
	if h.FirstLink != "" {
		h.follow(h.FirstLink)
	}
	return h
}

func (h *guardedHub) follow(link string) {
	_, key, _ := strings.Cut(link, "key=")
	postToHub[access.Person](h, "/welcome", `{"name": "Ada", "password": "a few plain words", "key": "`+key+`"}`)
}

func (h *guardedHub) call(method, path, body string) (status int, answer []byte) {
	h.t.Helper()
	return h.fetch(method, "/api/v1"+path, body)
}

func (h *guardedHub) fetch(method, path, body string) (status int, answer []byte) {
	h.t.Helper()
	request, err := http.NewRequestWithContext(h.t.Context(), method, h.URL+path, strings.NewReader(body))
	require.NoError(h.t, err)
	response, err := h.client.Do(request)
	require.NoError(h.t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	require.NoError(h.t, err)
	return response.StatusCode, answer
}

func postToHub[T any](h *guardedHub, path, body string) (result T) {
	h.t.Helper()
	status, answer := h.call(http.MethodPost, path, body)
	require.Equal(h.t, http.StatusOK, status, string(answer))
	require.NoError(h.t, json.Unmarshal(answer, &result))
	return result
}

func askHubFolder[T any](h *guardedHub, args ...string) T {
	h.t.Helper()
	result := rig.Andon(h.t, append(args, "--data", h.data, "--json")...)
	require.Zero(h.t, result.Status, result.Stderr)
	return rig.JSONLines[T](h.t, result.Stdout)[0]
}

const joiningStation = `# Set up by the night shift.
cameras: [{id: cam, source: in}]
rules: [{id: crack, camera: cam, model: model.onnx, review_at: 0.3, reject_at: 0.8}]   # from the trial
`

func awaitDelivered(station *site.Station) {
	station.AwaitStatus("everything to be acked", func(s wire.Status) bool { return s.Link.Connected && s.Outbox.LastSeq > 0 && s.Outbox.Records == 0 })
}

func TestAStationJoinsOverTLSAndIsRevoked(t *testing.T) {
	t.Parallel()
	h, station := startGuardedHub(t, t.TempDir(), "tls/ca.crt", "--tls"), site.New(t, joiningStation)
	joined := station.Andon("join", h.JoinToken)
	require.Zero(t, joined.Status, joined.Stderr)
	config, err := os.ReadFile(station.Path("andon.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(config), joiningStation)
	assert.Contains(t, string(config), `url: "mqtts://127.0.0.1:`)
	station.Start().Inspect("a.png", 0.5)
	awaitDelivered(station)

	for token, says := range map[string]string{
		h.JoinToken: "the token was used", h.JoinToken[:40]: "cut short",
		askHubFolder[access.JoinToken](h, "hub", "token").Token:         "has joined before",
		askHubFolder[access.JoinToken](h, "hub", "token", "oven").Token: "is for the station oven",
	} {
		refused := station.Andon("join", token)
		assert.Equal(t, 2, refused.Status)
		assert.Contains(t, refused.Stderr, says)
	}

	postToHub[struct{}](h, "/enrolment/stations/s/revoke", "")
	station.AwaitLog("refused the sign-in")
	station.Inspect("b.png", 0.5)
	assert.Positive(t, station.Status().Outbox.Records)

	password, err := os.ReadFile(station.Path("s.hub-password"))
	require.NoError(t, err)
	require.Zero(t, station.Andon("join", postToHub[access.JoinToken](h, "/enrolment/tokens", `{"station": "s"}`).Token).Status)
	station.Reload()
	awaitDelivered(station)
	assert.NotContains(t, h.Stderr()+station.Stderr()+joined.Stdout+string(config), strings.TrimSpace(string(password)))
}

func TestAnEngineersToolsSignInToTheBroker(t *testing.T) {
	t.Parallel()
	h, station := startGuardedHub(t, t.TempDir(), ""), site.New(t, joiningStation)
	require.Zero(t, station.Andon("join", h.JoinToken).Status)
	station.Start().Inspect("a.png", 0.5)
	awaitDelivered(station)
	token := postToHub[access.APIToken](h, "/account/tokens", `{"purpose": "tools"}`)

	rig.WriteFile(t, station.Folder, "policy.json", `{"version": 1, "rules": {"crack": {"review_at": 0.1, "reject_at": 0.2}}}`)
	push := func() (string, error) {
		command := exec.CommandContext(t.Context(), rig.Binary(), "policy", "push", station.Path("policy.json"), "--broker", h.Broker, "--station", "s", "--username", "ada")
		command.Env = append(os.Environ(), "ANDON_MQTT_PASSWORD="+token.Token)
		out, err := command.CombinedOutput()
		return string(out), err
	}
	out, err := push()
	require.NoError(t, err, out)
	assert.EqualValues(t, 1, station.Status().PolicyVersion)

	watcher := rig.Start(t, exec.Command(rig.Tool(t, "mosquitto_sub"), "-L", h.Broker+"/andon/v1/+/status", "-u", "ada", "-P", token.Token))
	rig.Wait(t, "the status", func() bool { return strings.Contains(watcher.Stdout(), `"online":true`) })
	h.follow(askHubFolder[struct{ Link string }](h, "hub", "people", "add", "Bo", "--role", "engineer").Link)
	postToHub[struct{}](h, "/people/role", `{"name": "ada", "role": "reviewer"}`)
	assert.NotZero(t, watcher.Wait(), "a reviewer's connection must end")
	out, _ = push()
	assert.Contains(t, out, "refused the sign-in")
	assert.NotContains(t, h.Stderr(), token.Token)
}

func TestAHubWithThePlantsCertificateKeepsItsPeopleAndStations(t *testing.T) {
	t.Parallel()
	data, station := t.TempDir(), site.New(t, joiningStation)
	rig.WriteCertificates(t, data)
	flags := []string{"--tls-cert", filepath.Join(data, "server.crt"), "--tls-key", filepath.Join(data, "server.key")}
	h := startGuardedHub(t, data, "ca.crt", flags...)
	joined := station.Andon("join", h.JoinToken, "--hub", strings.Replace(h.URL, "127.0.0.1", "localhost", 1))
	require.Zero(t, joined.Status, joined.Stderr)
	assert.Contains(t, joined.Stdout, "mqtts://localhost:")
	h.Kill()

	rig.WriteCertificates(t, data)
	h = startGuardedHub(t, data, "ca.crt", append(flags, "--mqtt", strings.TrimPrefix(h.Broker, "mqtts://"))...)
	assert.Empty(t, h.FirstLink+h.JoinToken)
	station.Start().Inspect("a.png", 0.5)
	awaitDelivered(station)

	status, _ := h.call(http.MethodGet, "/people", "")
	assert.Equal(t, http.StatusUnauthorized, status)
	h.follow(askHubFolder[struct{ Link string }](h, "hub", "people", "reset", "ada").Link)
	_, people := h.call(http.MethodGet, "/people", "")
	assert.JSONEq(t, `{"people": [{"name": "Ada", "role": "engineer", "has_password": true}]}`, string(people))
}
