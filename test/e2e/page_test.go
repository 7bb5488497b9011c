package e2e

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent"
	"andon/agent/wire"
	"andon/hub/access"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/browser"
	"andon/internal/rig/site"
	"andon/internal/spoil"
)

const (
	markupName  = "<script>alert(1)</script>"
	pageToken   = "a-token-for-the-page-test"
	pageStation = `cameras: [{id: cam, name: "` + markupName + `", source: in, pattern: "{part}"}]
rules: [{id: crack, camera: cam, model: model.onnx, review_at: 0.3, reject_at: 0.8, alert: {text: "Crack at {camera}", clear: 1h}}]`
)

func boardOf(s *site.Station) agent.Board {
	return site.Call[agent.Board](s, "GET", "/api/v1/board", "")
}

// seePage waits for a text, and checks that the page fits the screen and a gloved finger.
func seePage(t *testing.T, b *browser.Browser, text string) {
	t.Helper()
	b.AwaitText(text)
	assert.True(t, b.Fits(), "the page with %q is wider than a tablet", text)
	assert.Empty(t, browser.Eval[[]string](b, `[...document.querySelectorAll("main :is(button, .button, summary, input)")].filter(e => e.offsetHeight && e.offsetHeight < 44).map(e => e.outerHTML)`))
}

// tapUntil taps again if the page ignored a tap on something that had just moved.
func tapUntil(t *testing.T, b *browser.Browser, selector, text string) {
	t.Helper()
	rig.Wait(t, text, func() bool {
		return browser.Eval[bool](b, fmt.Sprintf("document.body.innerText.includes(%q) || (document.querySelector(%q)?.click(), false)", text, selector))
	})
}

func TestAnOperatorWorksFromTheStationsPage(t *testing.T) {
	t.Parallel()
	s := site.New(t, "")
	rig.WriteFile(t, s.Folder, "andon.yaml", fmt.Sprintf("station: s\nlisten: 127.0.0.1:%d\napi: {token: %s}\n%s", rig.FreePort(t), pageToken, pageStation))
	b := browser.Start(t, s.Start().URL)
	b.Resize(browser.Tablet)
	b.Open("/")
	seePage(t, b, "Sign in to this station")
	b.Type("[name=name]", "Late shift")
	b.Type("[name=token]", pageToken+"\r")
	seePage(t, b, "No part has been inspected yet")

	b.Click("summary")
	b.Type("[name=lot]", "L<7>\r")
	b.Await(`running.innerText.includes("L<7>")`)
	rejected, doubted := s.Inspect("P1.png", 0.9), s.Inspect("P2.png", 0.5)
	s.Inspect("P3.png", 0.6)
	s.Inspect("P4.png", 0.1)
	b.Await(`lamp.innerText.includes("PASS") && document.querySelectorAll("#latest .part").length == 4`)
	seePage(t, b, "Crack at "+markupName)
	assert.Contains(t, b.Text(), "reject from 0.8")
	tapUntil(t, b, "#rejects [data-label=good]", "by Late shift")
	tapUntil(t, b, fmt.Sprintf("[data-key='%s'] [data-disposition=scrap]", doubted.ID), "Waiting for review: 1")
	for id, want := range map[string]string{rejected.ID: `{"label":"good","by":"Late shift"}`, doubted.ID: `{"label":"defect","by":"Late shift","disposition":"scrap"}`} {
		_, answer := s.Request("GET", "/api/v1/inspections/"+id, "", "Authorization", "Bearer "+pageToken)
		assert.Contains(t, answer, want)
	}
	assert.Empty(t, b.Faults())

	s.Signal(syscall.SIGSTOP) // worse than gone: it takes the connection and never answers
	seePage(t, b, "NO CONTACT")
	assert.NotContains(t, b.Text(), "PASS")
	s.Kill()
	s.Start()
	b.Await(`lost.hidden && lamp.innerText.includes("READY")`)
	b.Open("/")
	b.Faults() // of the requests that failed meanwhile
	seePage(t, b, "Crack at "+markupName)
	assert.Equal(t, 4, browser.Eval[int](b, `document.querySelectorAll("#latest .part").length`))
	assert.Equal(t, 3, strings.Count(b.Text(), "by Late shift"), "the reject twice, and the scrapped part")

	b.Open("/review")
	seePage(t, b, "P3")
	tapUntil(t, b, "[data-disposition=release]", "No part waits for review")
	b.Follow(".account button")
	b.Open("/maintenance")
	seePage(t, b, "Sign in to this station")
}

func TestAFindingShowsAtTheStationAndInTheHubBesideItsSibling(t *testing.T) {
	t.Parallel()
	h := startGuardedHub(t, t.TempDir(), "", "--mqtt", "127.0.0.1:0", "--listen", "127.0.0.1:0")
	s := site.New(t, `cameras: [{id: cam, name: "`+markupName+`", source: in, masks: [[0, 0, 0.1, 0.2]]}, {id: twin, name: Press 4, source: api}]
rules:
  - {id: crack, camera: cam, model: model.onnx, zone: [0.1, 0.1, 0.9, 0.9], review_at: 0.9, reject_at: 0.95}
  - {id: crack-4, camera: twin, model: model.onnx, review_at: 0.9, reject_at: 0.95}`)
	require.Zero(t, s.Andon("join", askHubFolder[access.JoinToken](h, "hub", "token").Token).Status)
	writeFlanges(t, s.Path("in"), 1, 45, unspoiled)
	s.Start()
	rig.Wait(t, "a baseline", func() bool { return len(s.Inspections()) == 45 })
	writeFlanges(t, s.Path("in"), 100, 29, spoil.Fault{Kind: spoil.Blur, Amount: 0.01})
	rig.Wait(t, "the blurred parts", func() bool { return len(s.Inspections()) == 74 })

	b := browser.Start(t, s.URL)
	b.Resize(browser.Tablet)
	b.Open("/maintenance")
	seePage(t, b, markupName+" is out of focus")
	b.Await(`blank.hidden && Number(document.querySelector("output").value) < document.querySelector(".focus").dataset.usual`)
	b.Await(`[...document.querySelectorAll(".evidence img")].filter(i => i.naturalWidth).length == 2`)
	assert.Equal(t, []int{1, 1, 4}, browser.Eval[[]int](b, `[".zone", ".mask", ".charts svg"].map(s => document.querySelectorAll(s).length)`))

	type findings struct {
		Rules []struct {
			Findings []struct {
				Cause string
				Now   string `json:"now_frame"`
			}
			Siblings []struct{ Rule string }
		}
	}
	rule := awaitFromHub(h, "/findings", func(f findings) bool { return len(f.Rules) == 1 && f.Rules[0].Findings[0].Now != "" }).Rules[0]
	assert.Equal(t, "out_of_focus", rule.Findings[0].Cause)
	assert.Equal(t, []struct{ Rule string }{{"crack-4"}}, rule.Siblings)
	for path, want := range map[string]string{"/": "&lt;/script&gt; is out of focus", "/findings": "No sibling reports this", rule.Findings[0].Now: "JFIF"} {
		_, page := h.fetch("GET", path, "")
		assert.Contains(t, string(page), want, path)
	}

	b.Click("#baseline summary")
	b.Click("[name=also]")
	b.Type("[name=by]", "Maintenance\r")
	seePage(t, b, "None for this camera")
	assert.Len(t, site.Call[[]wire.Trend](s, "GET", "/api/v1/trends?rule=crack", "")[0].Baselines, 2, "the old one is kept")
	assert.Contains(t, b.Text(), "The baseline is being taken")
	awaitFromHub(h, "/findings", func(f findings) bool { return len(f.Rules) == 0 })
}

func TestAnotherSiteCannotReadFrameOrPostToTheStationsPage(t *testing.T) {
	t.Parallel()
	s := site.New(t, pageStation).Start()
	frame := s.URL + "/api/v1/inspections/" + s.Inspect("P1.png", 0.9).ID + "/frame"
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><iframe src="%s/"></iframe><img src="%s"><script>
Promise.allSettled([fetch("%[1]s/"), fetch("%[1]s/api/v1/context", {method: "POST", mode: "no-cors", body: '{"context": {"lot": "other"}}'})]).then(r => window.read = r[0].status)</script>`, s.URL, frame)
	}))
	defer other.Close()
	b := browser.Start(t, other.URL)
	b.Open("/")
	b.Await(`window.read == "rejected" && document.images[0].naturalWidth == 0`)
	var faults string
	rig.Wait(t, "the frame to be refused", func() bool {
		faults += strings.Join(b.Faults(), "\n")
		return strings.Contains(faults, "frame-ancestors")
	})
	assert.Empty(t, s.Status().Context)
	status, _ := s.Request("GET", "/", "", "Host", "other.example")
	assert.Equal(t, http.StatusForbidden, status)
	b.Open("/favicon.ico")
	b.Faults()
}

func TestOnlyThePresentTokenSignsIn(t *testing.T) {
	t.Parallel()
	s := site.New(t, "api: {token: "+pageToken+"}\n"+pageStation).Start()
	signIn := func(token string) []*http.Cookie {
		request, err := http.NewRequestWithContext(t.Context(), "POST", s.URL+"/signin", strings.NewReader("name=A&token="+token))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := http.DefaultTransport.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.Cookies()
	}
	assert.Empty(t, append(signIn(""), signIn(pageToken+"x")...))
	session := signIn(pageToken)[0]
	assert.NotContains(t, session.Value, pageToken)
	expect := func(want int, value string) {
		for _, path := range []string{"/", "/review", "/maintenance/cam", "/api/v1/board", "/api/v1/cameras/cam/live"} {
			status, answer := s.Request("GET", path, "", "Cookie", session.Name+"="+value)
			assert.Equal(t, want, status, path, value)
			assert.NotContains(t, answer, pageToken)
		}
	}
	expect(http.StatusOK, session.Value)
	for _, value := range []string{"", "..", "9" + session.Value} {
		expect(http.StatusUnauthorized, value)
	}
	s.Configure("api: {token: new-" + pageToken + "}\n" + pageStation)
	s.Reload()
	expect(http.StatusUnauthorized, session.Value)
}

func TestThePartsThatWaitAreBoundedAndOutliveTheirPictures(t *testing.T) {
	t.Parallel()
	s := site.New(t, `cameras: [{id: cam, source: in, pattern: "{part}"}]
rules:
  - {id: doubt, camera: cam, model: model.onnx, review_at: 0.3, reject_at: 0.9}
  - {id: strict, camera: cam, model: model.onnx, review_at: 0.6, reject_at: 0.6}`)
	for i := range agent.MaxWaiting + 5 {
		s.Drop(fmt.Sprintf("P%03d.png", i), 0.5)
	}
	s.Once()
	s.Drop("bad.png", 0.7)
	s.Once()
	require.NoError(t, os.RemoveAll(s.Path("data/recent")))
	waiting := boardOf(s.Start()).Waiting
	require.Len(t, waiting, agent.MaxWaiting)
	assert.Equal(t, []string{"", "strict"}, []string{waiting[0].FailedBy, waiting[agent.MaxWaiting-1].FailedBy})

	site.Call[wire.Label](s, "POST", "/api/v1/labels", fmt.Sprintf(`{"inspection": %q, "label": "good", "disposition": "release"}`, waiting[0].ID))
	site.Call[wire.Label](s, "POST", "/api/v1/labels", fmt.Sprintf(`{"inspection": %q, "label": "defect"}`, waiting[1].ID))
	s.Kill()
	first := boardOf(s.Start()).Waiting[0]
	assert.Equal(t, waiting[1].ID, first.ID, "a label alone does not move the part")
	assert.Equal(t, core.Defect, first.Label.Label)
}

func TestTheLiveViewIsMaskedAndTakesNoFileFromATrigger(t *testing.T) {
	t.Parallel()
	s := site.New(t, `cameras: [{id: cam, source: in, masks: [[0, 0, 0.5, 1]]}]
rules: [{id: crack, camera: cam, model: model.onnx, trigger: external, review_at: 0.6, reject_at: 0.8}]`).Start()
	watch := func() agent.Live { return site.Call[agent.Live](s, "GET", "/api/v1/cameras/cam/live", "") }
	assert.NotEmpty(t, watch().Problem)
	answered, files := make(chan string, 1), 0
	go func() {
		_, answer := s.Request("POST", "/api/v1/trigger", `{"deadline_ms": 60000}`)
		answered <- answer
	}()
	var dropped time.Time
	rig.Wait(t, "the trigger's answer", func() bool {
		if watch(); time.Since(dropped) > time.Second { // a file that came before the trigger does not answer it
			files, dropped = files+1, time.Now()
			s.Drop(fmt.Sprint(files, ".png"), 1)
		}
		return len(answered) > 0
	})
	assert.Contains(t, <-answered, `{"verdict":"pass"`)
	rig.Wait(t, "a picture", func() bool { return watch().Picture != nil })
	picture, err := jpeg.Decode(bytes.NewReader(watch().Picture))
	require.NoError(t, err)
	masked, _, _, _ := picture.At(10, 20).RGBA()
	open, _, _, _ := picture.At(50, 20).RGBA()
	assert.Equal(t, []uint32{0, 0xffff}, []uint32{masked, open})
}
