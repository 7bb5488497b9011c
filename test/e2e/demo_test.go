package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/decide/drift"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/browser"
)

// runningDemo knows only what the demo prints.
type runningDemo struct {
	*guardedHub
	controls, temporary string
}

func startDemo(t *testing.T, flags ...string) runningDemo {
	temporary := t.TempDir()
	command := exec.Command(rig.Binary(), append([]string{"demo", "--json"}, flags...)...)
	command.Env = append(command.Environ(), "TMPDIR="+temporary)
	process := rig.Start(t, command)
	process.AwaitLog("Ctrl-C stops")
	printed := func(pattern string) string {
		return regexp.MustCompile(pattern).FindStringSubmatch(process.Stderr())[1]
	}
	jar, _ := cookiejar.New(nil)
	hub := &guardedHub{Process: process, t: t, client: &http.Client{Jar: jar}, URL: printed(`(\S+)/welcome`), FirstLink: printed(`(\S+/welcome\S+)`)}
	return runningDemo{hub, printed(`POST (\S+)NAME`), temporary}
}

func (d runningDemo) do(action string) {
	response, err := http.Post(d.controls+action, "", nil)
	require.NoError(d.t, err)
	defer response.Body.Close()
	require.Equal(d.t, http.StatusOK, response.StatusCode)
}

func (d runningDemo) stop(signal syscall.Signal) {
	d.Signal(signal)
	assert.Zero(d.t, d.Wait())
	left, err := os.ReadDir(d.temporary)
	require.NoError(d.t, err)
	assert.Empty(d.t, left)
}

func (d runningDemo) inspections() []wire.Inspection {
	return rig.JSONLines[wire.Inspection](d.t, d.Stdout())
}

func TestTheDemoOpensOnAHubWithHistoryAndALiveLine(t *testing.T) {
	t.Parallel()
	demo := startDemo(t, "--history", "70")
	status, _ := demo.call(http.MethodGet, "/overview", "")
	assert.Equal(t, http.StatusUnauthorized, status)
	demo.AwaitLog("simulated week")
	var live wire.Inspection
	rig.Wait(t, "a named part that passes", func() bool {
		all := demo.inspections()
		i := slices.IndexFunc(all, func(i wire.Inspection) bool { return i.Verdict == core.Pass && i.Context[core.Part] != "" })
		if i >= 0 {
			live = all[i]
		}
		return i >= 0
	})

	b := browser.Start(t, demo.URL)
	b.Open(demo.FirstLink)
	b.Type("[name=name]", "Visitor")
	b.Type("[name=password]", "a few plain words\r")
	b.AwaitText("Flange line, exit belt")
	assert.Contains(t, b.Text(), "is simulated")
	postToHub[struct{}](demo.guardedHub, "/signin", `{"name": "Visitor", "password": "a few plain words"}`)
	type found struct{ Inspections []store.Inspection }
	awaitFromHub(demo.guardedHub, "/inspections?part="+live.Context[core.Part], func(f found) bool { return len(f.Inspections) > 0 })
	past := getFromHub[found](demo.guardedHub, "/inspections?lot=LA001").Inspections
	require.Len(t, past, 20)
	assert.Equal(t, live.Model, past[0].Model, "the history can tune the model that runs")
	assert.NotEqual(t, *past[0].Score, *past[1].Score)
	assert.NotEmpty(t, past[0].Shift)
	assert.NotEmpty(t, live.Context[core.Shift])

	demo.stop(syscall.SIGINT)
}

func TestTheDemosSmearedLensIsDiagnosedAndClears(t *testing.T) {
	t.Parallel()
	demo := startDemo(t, "--history", "0", "--rate", "20")
	demo.follow(demo.FirstLink)
	awaitCauses := func(causes ...drift.Cause) {
		awaitFromHub(demo.guardedHub, "/stations", func(answer struct {
			Stations []struct{ Status wire.Status }
		}) bool {
			return len(answer.Stations) == 1 &&
				slices.EqualFunc(answer.Stations[0].Status.Findings, causes, func(f wire.Finding, c drift.Cause) bool { return f.Cause == c })
		})
	}
	demo.do("smear") // before there is a baseline, which must not be one of a smeared lens
	awaitCauses(drift.OutOfFocus)
	demo.AwaitLog("Finding: out_of_focus")
	demo.do("mend")
	demo.AwaitLog("Cleared: out_of_focus")
	demo.stop(syscall.SIGHUP)
}
