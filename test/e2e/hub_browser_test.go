package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/browser"
	"andon/internal/rig/site"
)

// On this line a part is a defect from a score of 0.5, so the config lets some escape.
const lenientStation = `cameras: [{id: cam, name: "<script>alert(1)</script> =1+1", source: in}]
rules: [{id: crack, camera: cam, model: model.onnx, review_at: 0.75, reject_at: 0.85, audit_rate: 1}]
`

func TestANewUserReviewsTunesPushesAndRollsBack(t *testing.T) {
	t.Parallel()
	process := rig.Start(t, exec.Command(rig.Binary(), "hub", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--mqtt", "127.0.0.1:0"))
	process.AwaitLog("the hub is running")
	rig.Wait(t, "what the hub prints", func() bool { return strings.Contains(process.Stdout(), "andon join") })
	printed := strings.Fields(process.Stdout())
	address, token := strings.TrimSuffix(printed[4], ","), printed[len(printed)-1]
	b := browser.Start(t, address)
	b.Resize(browser.Tablet)
	look := func(text string) {
		t.Helper()
		b.AwaitText(text)
		assert.True(t, b.Fits(), "the page with %q is wider than a tablet", text)
	}

	for _, word := range printed {
		if strings.Contains(word, "/welcome?") {
			b.Open(word)
		}
	}
	b.Type("[name=name]", "Engineer")
	b.Type("[name=password]", "a few plain words\r")
	look("No station has reported yet")
	b.Follow(".account button")
	b.Type("[name=name]", "Engineer")
	b.Type("[name=password]", "a few plain words\r")
	look("No station has reported yet")

	station := site.New(t, lenientStation)
	require.Zero(t, station.Andon("join", token).Status)
	for i := range 15 {
		station.Drop(fmt.Sprintf("good-%02d.png", i), 0.1+0.02*float64(i))
		station.Drop(fmt.Sprintf("defect-%02d.png", i), 0.62+0.02*float64(i))
	}
	station.Start()
	rig.Wait(t, "30 inspections", func() bool { return len(station.Inspections()) == 30 })
	awaitDelivered(station)
	defective := map[string]bool{}
	for _, inspection := range station.Inspections() {
		defective[inspection.ID] = strings.HasPrefix(inspection.Source, "defect")
	}

	b.Open("/")
	look("<script>alert(1)</script> =1+1")
	assert.Contains(t, b.Text(), "Escape rate, audited\nunknown")
	b.Follow("a[href='/review']")
	reviewByKeyboard(t, b, defective)
	look("Nothing waits for you")

	b.Follow("nav a[href='/']")
	look("passed 7 known defects")
	assert.Contains(t, b.Text(), "Escape rate, audited\n47\u00a0%")
	b.Follow(".figures b a")
	look("7 inspections")
	b.Follow(".tile")
	look("review queue")

	b.Follow("nav a[href='/thresholds']")
	b.Follow("tbody a")
	look("No report yet")
	b.Type("[name=escape]", "20")
	b.Type("[name=false_alarm]", "8,80")
	b.Follow("#costs .primary")
	look("Recommended: review at 0.5, reject at 0.5")
	b.Follow(".advice a")
	look("Last week's parts")
	b.Type("[name=review_at]", "0.29")
	b.Await(`document.querySelector("[data-would=review]").innerText === "5"`)
	b.Follow(".tabs a")

	assert.Equal(t, core.Pass, station.Inspect("before.png", 0.65).Verdict)
	b.Type("#push [name=reason]", "audits found escapes")
	b.Follow("#push .primary")
	b.Await(`document.querySelector("[data-state=in_force]")`)
	look("from the station's config")
	after := station.Inspect("after.png", 0.65)
	assert.Equal(t, core.Reject, after.Verdict)
	assert.EqualValues(t, 1, after.PolicyVersion)

	b.Type("#rollback [name=reason]", "only a trial")
	b.Follow("#rollback button")
	b.Await(`document.querySelector("[data-state=in_force]")`)
	assert.Equal(t, core.Pass, station.Inspect("again.png", 0.65).Verdict)
	station.AwaitStatus("version 2", func(s wire.Status) bool { return s.PolicyVersion == 2 })
	b.Follow("nav a[href='/changes']")
	for _, text := range []string{"only a trial", "audits found escapes", "false alarm 8.8"} {
		look(text)
	}
	b.Follow("nav a[href='/stations']")
	b.Follow("tbody a")
	look("Station s")
}

// reviewByKeyboard labels every frame, and takes back a wrong label on the way.
func reviewByKeyboard(t *testing.T, b *browser.Browser, defective map[string]bool) {
	const onScreen = `document.getElementById("desk").dataset.inspection`
	next := func() string {
		b.Await(onScreen + ` && document.querySelector("#subject img").complete`)
		return browser.Eval[string](b, onScreen)
	}
	first := next()
	assert.True(t, b.Fits())
	assert.NotRegexp(t, `audit|pass|reject|score`, b.Text(), "the queue is blind")
	b.Press("zbk")
	b.AwaitText("The model marked nothing here.")
	browser.Eval[bool](b, `window.online = fetch, window.fetch = () => Promise.reject(new Error("no network")), true`)
	b.Press("c")
	assert.NotEqual(t, first, next(), "the next frame does not wait for the hub")
	b.AwaitText("not stored yet")
	browser.Eval[bool](b, `window.fetch = online, true`)
	b.Press("u")
	assert.Equal(t, first, next())

	seen, named := map[string]bool{}, false
	for range defective {
		id := next()
		require.False(t, seen[id], "%s came twice", id)
		switch seen[id] = true; {
		case !defective[id]:
			b.Press("g")
		case !named:
			b.Press("nbright\r")
			named = true
		default:
			b.Press("1")
		}
	}
	b.Await(`document.getElementById("progress").dataset.unsent === "0"`)
	b.AwaitText("30 done, 0 waiting")
}
