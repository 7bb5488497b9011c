package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub"
	"andon/hub/access"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/site"
)

func getFromHub[T any](h *guardedHub, path string) (result T) {
	h.t.Helper()
	status, answer := h.call(http.MethodGet, path, "")
	require.Equal(h.t, http.StatusOK, status, string(answer))
	require.NoError(h.t, json.Unmarshal(answer, &result))
	return result
}

func awaitFromHub[T any](h *guardedHub, path string, wanted func(T) bool) (result T) {
	h.t.Helper()
	rig.Wait(h.t, path, func() bool {
		status, answer := h.call(http.MethodGet, path, "")
		result = *new(T)
		return status == http.StatusOK && json.Unmarshal(answer, &result) == nil && wanted(result)
	})
	return result
}

func namedStation(t *testing.T, name, config string) *site.Station {
	station := site.New(t, "")
	rig.WriteFile(t, station.Folder, "andon.yaml", "station: "+name+"\nlisten: 127.0.0.1:0\n"+config)
	return station
}

const busyStation = `cameras: [{id: cam, source: in}]
rules: [{id: crack, camera: cam, model: model.onnx, review_at: 0.3, reject_at: 0.6, audit_rate: 0.2}]
`

func TestAHubKilledAtRandomHoldsEveryRecordOnce(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	flags := []string{"--mqtt", fmt.Sprint("127.0.0.1:", rig.FreePort(t)), "--listen", fmt.Sprint("127.0.0.1:", rig.FreePort(t))}
	h := startGuardedHub(t, data, "", flags...)
	stations := map[string]*site.Station{}
	for _, name := range []string{"a", "b", "c"} {
		stations[name] = namedStation(t, name, busyStation)
		require.Zero(t, stations[name].Andon("join", askHubFolder[access.JoinToken](h, "hub", "token").Token).Status)
		stations[name].Start()
	}
	kept, err := store.Open(t.Context(), data)
	require.NoError(t, err)
	defer kept.Close()
	count := func() int64 {
		n, err := kept.Count(t.Context(), store.Filter{})
		require.NoError(t, err)
		return n
	}

	// Each kill comes while records flow: a moment after the hub has begun to store a burst.
	const kills, burst = 4, 80
	random, process, interrupted := rand.New(rand.NewPCG(5, 3)), h.Process, 0
	for round := range kills {
		before := count()
		for _, station := range stations {
			for i := range burst {
				station.Drop(fmt.Sprintf("%d-%03d.png", round, i), random.Float64())
			}
		}
		rig.Wait(t, "the hub to store something", func() bool { return count() > before })
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		if process.Kill(); count() < int64((round+1)*burst*len(stations)) {
			interrupted++
		}
		process = rig.Start(t, exec.Command(rig.Binary(), append([]string{"hub", "--data", data}, flags...)...))
		process.AwaitLog("the hub is running")
	}
	t.Logf("%d of %d kills left records undelivered", interrupted, kills)

	for name, station := range stations {
		rig.Wait(t, "all inspections", func() bool { return len(station.Inspections()) == kills*burst })
		awaitDelivered(station)
		var sent, held []string
		for _, inspection := range station.Inspections() {
			sent = append(sent, inspection.ID)
			if inspection.Sample.Reason != core.NotSampled {
				frame, picture, err := kept.Picture(t.Context(), store.Ref{Station: name, ID: inspection.ID})
				require.NoError(t, err)
				require.Equal(t, frame.SHA256, wire.SHA256(picture))
			}
		}
		found := getFromHub[struct {
			Total       int
			Inspections []store.Inspection
		}](h, "/inspections?limit=10000&station="+name)
		for _, inspection := range found.Inspections {
			held = append(held, inspection.ID)
		}
		assert.Equal(t, slices.Sorted(slices.Values(sent)), slices.Sorted(slices.Values(held)))
		assert.Equal(t, len(sent), found.Total, "the tallies count each once")
		status := station.Status()
		assert.Equal(t, []store.Ledger{{Epoch: status.Epoch, Received: int64(status.Outbox.LastSeq)}}, getFromHub[struct{ Epochs []store.Ledger }](h, "/stations/"+name).Epochs)
	}
}

const twoRuleStation = `mqtt: {url: %q}
cameras: [{id: cam, source: in}]
rules:
  - {id: crack, camera: cam, model: model.onnx, review_at: 0.3, reject_at: 0.8, bounds: {review_at: [%v, 0.9]}}
  - {id: dent, camera: cam, model: model.onnx, review_at: 0.3, reject_at: 0.8}
`

func TestPoliciesReachStationsThroughABrokerThatForgets(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	h := startGuardedHub(t, t.TempDir(), "", "--broker", broker.URL())
	easy := namedStation(t, "easy", fmt.Sprintf(twoRuleStation, broker.URL(), 0.1)).Start()
	namedStation(t, "bound", fmt.Sprintf(twoRuleStation, broker.URL(), 0.25)).Start()
	awaitFromHub(h, "/thresholds", func(found struct{ Rules []struct{} }) bool { return len(found.Rules) == 4 })
	model := easy.Status().Rules["crack"].Model
	push := func(reviewAt float64, stations string) store.Change {
		return postToHub[store.Change](h, "/changes", fmt.Sprintf(`{"stations": %s, "rule": "crack", "reason": "a trial", "policy": {"model": %q, "review_at": %v, "reject_at": 0.8}}`, stations, model, reviewAt))
	}
	answered := func(change store.Change) store.Change {
		return awaitFromHub(h, "/changes/"+change.ID, func(c store.Change) bool {
			return !slices.ContainsFunc(c.Policies, func(p store.Policy) bool { return p.State == store.PolicyWaiting })
		})
	}
	reviewAt := func(rule string) core.Score { return *easy.Status().Rules[rule].ReviewAt }

	broker.Publish("andon/v1/easy/policy", `{"version": 7, "rules": {"dent": {"review_at": 0.45, "reject_at": 0.5}}}`, "-r")
	awaitFromHub(h, "/changes", func(log struct{ Changes []store.Change }) bool { return len(log.Changes) == 1 })
	both := answered(push(0.2, `["easy", "bound"]`))
	assert.Equal(t, store.PolicyRefused, both.Policies[0].State)
	assert.Contains(t, both.Policies[0].Refusal, "0.25")
	assert.Equal(t, store.PolicyInForce, both.Policies[1].State)
	assert.EqualValues(t, 8, both.Policies[1].Version)
	assert.Equal(t, []core.Score{0.2, 0.45}, []core.Score{reviewAt("crack"), reviewAt("dent")}, "a push keeps what someone else set for another rule")

	easy.Stop()
	retained := broker.Subscribe("andon/v1/easy/policy")
	offline := push(0.15, `["easy"]`)
	rig.Wait(t, "the policy on the broker", func() bool { return strings.Contains(retained.Stdout(), "0.15") })
	broker.Kill()
	broker.Start()
	easy.Start()
	assert.Equal(t, store.PolicyInForce, answered(offline).Policies[0].State)
	assert.EqualValues(t, 0.15, reviewAt("crack"))

	answered(postToHub[store.Change](h, "/changes/"+offline.ID+"/rollback", `{"reason": "too strict"}`))
	assert.Equal(t, []core.Score{0.2, 0.45}, []core.Score{reviewAt("crack"), reviewAt("dent")})
}

type hubInspection struct {
	Inspection store.Inspection
	Labels     []store.Label
	HandBack   *store.Command `json:"hand_back"`
}

func TestAReturnLeadsToALotsFramesAndABackupKeepsThem(t *testing.T) {
	t.Parallel()
	h := startGuardedHub(t, t.TempDir(), "")
	station := site.New(t, strings.Replace(busyStation, "0.2", "0", 1))
	require.Zero(t, station.Andon("join", h.JoinToken).Status)
	station.Start()
	var parts []wire.Inspection
	for i, score := range []float64{0.1, 0.25, 0.2, 0.9} {
		require.Zero(t, station.Andon("context", "lot=L7", fmt.Sprint("part=P", i)).Status)
		parts = append(parts, station.Inspect(fmt.Sprint(i, ".png"), score))
	}
	awaitDelivered(station)

	assert.Equal(t, 1, postToHub[struct{ Added int }](h, "/dispositions", "Serial;Disposition\r\nP1;Returned\r\n").Added)
	const passed = "?lot=L7&verdict=pass&order=score"
	assert.Equal(t, 3, postToHub[struct{ Asked int }](h, "/inspections/pull"+passed, "").Asked)
	lot := awaitFromHub(h, "/inspections"+passed+"&has_frame=true", func(found struct{ Inspections []store.Inspection }) bool { return len(found.Inspections) == 3 }).Inspections
	assert.Equal(t, []string{"P1", "P2", "P0"}, []string{lot[0].Part, lot[1].Part, lot[2].Part})
	assert.Equal(t, core.Defect, lot[0].Label)

	returned := "/inspections/s/" + parts[1].ID
	handedBack := func(i hubInspection) bool { return i.HandBack != nil && i.HandBack.State == store.CommandDone }
	awaitFromHub(h, returned, handedBack)
	_, shown := station.Request(http.MethodGet, "/api/v1/inspections/"+parts[1].ID, "")
	assert.Contains(t, shown, `"label":"defect"`)

	require.Zero(t, station.Andon("override", parts[1].ID, "good").Status)
	awaitFromHub(h, returned, func(i hubInspection) bool { return i.Inspection.Disputed })
	postToHub[store.Label](h, returned+"/settle", `{"label": "defect", "note": "the part is on my desk"}`)
	settled := getFromHub[hubInspection](h, returned)
	assert.False(t, settled.Inspection.Disputed)
	assert.Len(t, settled.Labels, 3)

	copied := filepath.Join(t.TempDir(), "copy")
	assert.Equal(t, 4, askHubFolder[hub.BackedUp](h, "hub", "backup", copied).Frames)
	assert.Equal(t, 2, rig.Andon(t, "hub", "backup", copied, "--data", h.data).Status, "an earlier backup is never overwritten")
	assert.Contains(t, rig.Andon(t, "hub", "--data", h.data).Stderr, "another hub is running")
	restored := startGuardedHub(t, copied, "")
	postToHub[access.Person](restored, "/signin", `{"name": "Ada", "password": "a few plain words"}`)
	_, original := h.call(http.MethodGet, returned+"/frame", "")
	status, picture := restored.call(http.MethodGet, returned+"/frame", "")
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, original, picture)
	assert.Equal(t, settled.Labels, getFromHub[hubInspection](restored, returned).Labels)
}
