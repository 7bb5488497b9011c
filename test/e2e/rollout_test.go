package e2e

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/push"
	"andon/infer"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/rig"
	"andon/internal/rig/centre"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
)

// gainModel writes a model that scores gain times as high as the station's own.
func gainModel(t *testing.T, gain float64) (path string, hash core.ModelHash) {
	path = filepath.Join(t.TempDir(), "new.onnx")
	tinymodel.Brightness(t, path, gain)
	hash, err := infer.Hash(path)
	require.NoError(t, err)
	return path, hash
}

func thresholdsFor(model core.ModelHash, reviewAt, rejectAt float64) string {
	return fmt.Sprintf(`"model": %q, "review_at": %v, "reject_at": %v`, model, reviewAt, rejectAt)
}

func connectedStation(t *testing.T, url, rule string) *site.Station {
	s := site.New(t, linkedTo(url)+rule).Start()
	s.AwaitStatus("the link", func(status wire.Status) bool { return status.Link != nil && status.Link.Connected })
	return s
}

func pushModel(t *testing.T, s *site.Station, path, policy string) rig.Result {
	return s.Andon("model", "push", path, "--timeout", "1m", "--policy", rig.WriteFile(t, t.TempDir(), "policy.json", policy))
}

func transferOf(t *testing.T, url, path string) push.Transfer {
	bundle, hash, err := infer.Bundle(path)
	require.NoError(t, err)
	return push.Transfer{Broker: mqtt.Broker{URL: url}, Station: "s", Rule: "crack", Bundle: bundle, Model: hash, Patience: rig.Patience}
}

func TestTwentySwapsUnderLoadKeepEachModelWithItsThresholds(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	s := connectedStation(t, broker.URL(), folderRule)
	gains := map[core.ModelHash]float64{s.Status().Rules["crack"].Model: 1}
	var (
		feeding sync.WaitGroup
		fed     atomic.Int64
	)
	ctx, stopFeeding := context.WithCancel(t.Context())
	feeding.Go(func() {
		for ; ctx.Err() == nil && fed.Load() < 100_000; time.Sleep(4 * time.Millisecond) {
			s.Drop(fmt.Sprint(fed.Add(1), ".png"), 0.6)
		}
	})
	for version := 1; version <= 20; version++ {
		gain := 1 - float64(version)*0.045
		path, hash := gainModel(t, gain)
		gains[hash] = gain
		transfer := transferOf(t, broker.URL(), path)
		_, err := transfer.Stage(t.Context())
		require.NoError(t, err)
		answer, err := push.Policy(t.Context(), transfer.Broker, "s", []byte(crackPolicy(version, thresholdsFor(hash, 0.3*gain, 0.8*gain))), rig.Patience)
		require.NoError(t, err)
		require.Equal(t, push.InForce, answer.Result, answer.Reason)
	}
	stopFeeding()
	feeding.Wait()
	rig.Wait(t, "every file", func() bool { return strings.Count(s.Stdout(), "\n") >= int(fed.Load()) })
	assert.LessOrEqual(t, len(s.Status().Staged), 11, "old models are removed")
	s.Stop()

	inspections, models := s.Inspections(), map[core.ModelHash]bool{}
	assert.Len(t, inspections, int(fed.Load()))
	assert.Len(t, verdictsBySource(inspections), len(inspections))
	for _, inspection := range inspections {
		gain := gains[inspection.Model]
		require.Equal(t, core.Review, inspection.Verdict, inspection.Reason)
		require.InDelta(t, 0.6*gain, float64(*inspection.Score), 0.005, "the model that the record names is the one that scored")
		require.InDelta(t, 0.3*gain, float64(*inspection.ReviewAt), 1e-9)
		models[inspection.Model] = true
	}
	t.Logf("%d inspections by %d models", len(inspections), len(models))
	assert.Greater(t, len(models), 1)
}

func TestAPushedModelRunsOfflineAndRollsBackOffline(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	s := connectedStation(t, broker.URL(), postedRule)
	own := postGrey(s, 0.6, "").Model
	half, halfHash := gainModel(t, 0.5)
	tenth, tenthHash := gainModel(t, 0.1)
	assert.Equal(t, 2, pushModel(t, s, half, crackPolicy(1, thresholdsFor(tenthHash, 0.1, 0.2))).Status)
	require.Zero(t, pushModel(t, s, half, crackPolicy(1, thresholdsFor(halfHash, 0.1, 0.2))).Status)
	newest := crackPolicy(2, thresholdsFor(tenthHash, 0.5, 0.6))
	require.Zero(t, pushModel(t, s, tenth, newest).Status)
	statuses := broker.Subscribe("andon/v1/s/status")
	assert.Contains(t, pushByHand(t, broker, statuses, crackPolicy(3, strictThresholds)).Refused.Reason, "runs a pushed model")

	broker.Kill()
	s.Kill()
	offline := postGrey(s.Start(), 0.6, "")
	assert.Equal(t, tenthHash, offline.Model)
	assert.Equal(t, core.Pass, offline.Verdict)
	require.Zero(t, s.Andon("model", "rollback").Status)
	back := postGrey(s, 0.6, "")
	assert.Equal(t, halfHash, back.Model)
	assert.Equal(t, core.Reject, back.Verdict)
	assert.EqualValues(t, 1, back.PolicyVersion)

	broker.Start()
	statuses = broker.Subscribe("andon/v1/s/status")
	assert.Contains(t, pushByHand(t, broker, statuses, newest).Refused.Reason, "rolled back at the station")
	pushByHand(t, broker, statuses, `{"version": 4, "rules": {}}`)
	config := postGrey(s, 0.1, "")
	assert.Equal(t, own, config.Model)
	assert.Equal(t, core.Pass, config.Verdict, "the config's thresholds still belong to the config's model")
}

func zipOf(t *testing.T, files map[string][]byte) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range files {
		entry, err := archive.Create(name)
		require.NoError(t, err)
		_, err = entry.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

// childOf returns the id of a process that the station has started, or 0.
func childOf(s *site.Station) int {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.PID()))
	for _, list := range lists {
		content, _ := os.ReadFile(list)
		if pid, err := strconv.Atoi(strings.TrimSpace(string(content))); err == nil {
			return pid
		}
	}
	return 0
}

func TestBadModelsAreRefusedAndTheOldOneRunsOn(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	s := connectedStation(t, broker.URL(), folderRule)
	own := s.Inspect("before.png", 0.1).Model
	path, hash := gainModel(t, 0.5)
	good := transferOf(t, broker.URL(), path)
	model, err := os.ReadFile(path)
	require.NoError(t, err)
	other, _ := gainModel(t, 0.25)

	for cause, bundle := range map[string][]byte{
		"not a whole ZIP archive": good.Bundle[:len(good.Bundle)/2],
		"model.onnx: ":            zipOf(t, map[string][]byte{"model.onnx": model[:len(model)/2]}),
		"not a plain file inside": zipOf(t, map[string][]byte{"model.onnx": model, "../escape": {1}}),
		"the bundle holds model":  transferOf(t, broker.URL(), other).Bundle,
		"white.png": zipOf(t, map[string][]byte{"model.onnx": model, "white.png": []byte(site.Grey(1)),
			"model.yaml": []byte("references: [{image: white.png, score: 0.9}]")}),
	} {
		bad := good
		bad.Bundle = bundle
		_, err := bad.Stage(t.Context())
		assert.ErrorIs(t, err, push.ErrModelRefused, cause)
		assert.ErrorContains(t, err, cause)
	}

	slowPath := filepath.Join(t.TempDir(), "slow.onnx")
	tinymodel.Slow(t, slowPath)
	slow := transferOf(t, broker.URL(), slowPath)
	_, err = slow.Stage(t.Context())
	assert.ErrorContains(t, err, "too slow")

	crashed := make(chan error, 1)
	go func() { _, err := slow.Stage(t.Context()); crashed <- err }()
	rig.Wait(t, "the check's process", func() bool { pid := childOf(s); return pid > 0 && syscall.Kill(pid, syscall.SIGKILL) == nil })
	assert.ErrorContains(t, <-crashed, "crashed its check")

	assert.Contains(t, pushByHand(t, broker, broker.Subscribe("andon/v1/s/status"), crackPolicy(1, thresholdsFor(hash, 0.1, 0.2))).Refused.Reason, "are for model")
	after := s.Inspect("after.png", 0.1)
	assert.Equal(t, own, after.Model)
	assert.Equal(t, core.Pass, after.Verdict)
	assert.Empty(t, s.Status().Staged)
}

func TestATransferResumesAfterAKillAndACorruptOneIsRefused(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	var limit, delivered, corrupt atomic.Int64
	proxy := rig.StartProxy(t, broker.Address(), func(packet packets.ControlPacket, _ bool) bool {
		if publish, ok := packet.(*packets.PublishPacket); ok && strings.Contains(publish.TopicName, "/models/") {
			if delivered.Load() >= limit.Load() {
				publish.TopicName = "elsewhere"
				return true
			}
			delivered.Add(int64(len(publish.Payload)))
			publish.Payload[0] ^= byte(corrupt.Swap(0))
		}
		return true
	})
	s := connectedStation(t, proxy.URL, folderRule)
	own := s.Inspect("before.png", 0.1).Model
	path, _ := gainModel(t, 0.5)
	transfer := transferOf(t, broker.URL(), path)
	model, err := os.ReadFile(path)
	require.NoError(t, err)
	ballast := make([]byte, 3_000_000)
	_, _ = rand.Read(ballast)
	transfer.Bundle = zipOf(t, map[string][]byte{"model.onnx": model, "ballast": ballast})

	limit.Store(1 << 30)
	corrupt.Store(1)
	_, err = transfer.Stage(t.Context())
	assert.ErrorContains(t, err, "does not match its checksum")

	delivered.Store(0)
	limit.Store(1_500_000)
	ctx, interrupt := context.WithCancel(t.Context())
	transfer.Progress = func(received int64) {
		if received == 1_500_000 {
			interrupt()
		}
	}
	_, err = transfer.Stage(ctx)
	require.ErrorIs(t, err, context.Canceled)
	s.Kill()
	assert.Equal(t, own, s.Start().Inspect("after.png", 0.1).Model)

	limit.Store(1 << 30)
	var resumedAt []int64
	transfer.Progress = func(received int64) { resumedAt = append(resumedAt, received) }
	staging, err := transfer.Stage(t.Context())
	require.NoError(t, err)
	assert.True(t, staging.Staged)
	assert.EqualValues(t, 1_500_000, resumedAt[0])
}

func trialOf(name, settings, candidate string) string {
	return fmt.Sprintf(`"trial": {"name": %q, %s, "candidate": {%s}}`, name, settings, candidate)
}

func TestAShadowIsRecordedAndDecidesNothing(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	c, s := centre.Start(t, mqtt.Broker{URL: broker.URL()}), connectedStation(t, broker.URL(), postedRule)
	path, hash := gainModel(t, 2)
	require.Zero(t, pushModel(t, s, path, crackPolicy(1, trialOf("t1", `"mode": "shadow"`, thresholdsFor(hash, 0.3, 0.35)))).Status)

	agreed, disputed := postGrey(s, 0.1, ""), postGrey(s, 0.2, "")
	assert.Equal(t, []core.Verdict{core.Pass, core.Pass}, []core.Verdict{agreed.Verdict, disputed.Verdict})
	assert.NotEqual(t, hash, disputed.Model)
	c.AwaitPicture(disputed.ID)
	s.AwaitStatus("the outbox to empty", func(status wire.Status) bool { return status.Outbox.Records == 0 })
	shadows := map[string]wire.Shadow{}
	for _, shadow := range centre.Records[wire.Shadow](c, wire.ShadowKind) {
		shadows[shadow.Inspection] = shadow
	}
	require.Len(t, shadows, 2)
	assert.False(t, shadows[agreed.ID].Disagrees)
	assert.True(t, shadows[disputed.ID].Disagrees)
	assert.Equal(t, core.Reject, shadows[disputed.ID].Verdict)
	assert.InDelta(t, 0.4, float64(*shadows[disputed.ID].Score), 0.01)
	assert.NotContains(t, c.Pictures(), agreed.ID)
}

func TestATrialByLotKeepsLotsWholeAndStopsItselfAtItsGuard(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	c, s := centre.Start(t, mqtt.Broker{URL: broker.URL()}), connectedStation(t, broker.URL(), postedRule)
	path, hash := gainModel(t, 2)
	require.Zero(t, pushModel(t, s, path, crackPolicy(1, trialOf("t2", `"mode": "lots", "share": 0.5, "max_alarm_rate": 0.05`, thresholdsFor(hash, 0.3, 0.35)))).Status)

	assert.Nil(t, postGrey(s, 0.1, "").Trial, "a part without a lot is in no trial")
	var tried []string
	for lot := range 40 {
		query := fmt.Sprint("lot=L", lot)
		first, second := postGrey(s, 0.1, query), postGrey(s, 0.1, query)
		assert.Equal(t, first.Trial, second.Trial)
		assert.Equal(t, first.Trial.Candidate, first.Model == hash)
		if first.Trial.Candidate {
			tried = append(tried, query)
		}
	}
	assert.InDelta(t, 20, len(tried), 8)

	for range 11 { // more than 5 % of the guard's 200
		assert.Equal(t, core.Reject, postGrey(s, 0.2, tried[0]).Verdict)
	}
	rig.Wait(t, "the alert", func() bool { return len(centre.Records[wire.Alert](c, wire.AlertKind)) == 1 })
	assert.Equal(t, wire.TrialStopped, centre.Records[wire.Alert](c, wire.AlertKind)[0].Cause)
	s.Kill()
	after := postGrey(s.Start(), 0.2, tried[0])
	assert.Equal(t, core.Pass, after.Verdict)
	assert.Nil(t, after.Trial)
	assert.True(t, s.Status().Rules["crack"].Trial.Stopped)
}

func TestADamagedPushedModelPassesNothingUntilItIsPushedAgain(t *testing.T) {
	t.Parallel()
	s := connectedStation(t, rig.StartMosquitto(t).URL(), postedRule)
	path, hash := gainModel(t, 0.5)
	policy := crackPolicy(1, thresholdsFor(hash, 0.01, 0.02))
	require.Zero(t, pushModel(t, s, path, policy).Status)
	s.Stop()
	require.NoError(t, os.Truncate(s.Path("data/models/"+strings.TrimPrefix(string(hash), "sha256:")+"/model.onnx"), 100))

	blind := postGrey(s.Start(), 0.1, "")
	assert.Equal(t, core.Review, blind.Verdict)
	assert.Contains(t, blind.Reason, "pushed model is damaged")
	require.Zero(t, pushModel(t, s, path, policy).Status)
	assert.Equal(t, core.Reject, postGrey(s, 0.1, "").Verdict)

	s.Configure(postedRule + "    bounds: {review_at: [0.1, 0.5]}")
	s.Reload()
	bounded := postGrey(s, 0.1, "")
	assert.Equal(t, core.Pass, bounded.Verdict)
	assert.NotEqual(t, hash, bounded.Model)
}

func TestACandidateThatMissesItsDeadlinesBreaksItsGuard(t *testing.T) {
	t.Parallel()
	s := connectedStation(t, rig.StartMosquitto(t).URL(), postedRule)
	path := filepath.Join(t.TempDir(), "slow.onnx")
	tinymodel.Slow(t, path)
	hash, err := infer.Hash(path)
	require.NoError(t, err)
	require.Zero(t, pushModel(t, s, path, crackPolicy(1, trialOf("t3", `"mode": "station", "max_alarm_rate": 0.01`, thresholdsFor(hash, 0.3, 0.8)))).Status)
	rig.Wait(t, "the guard", func() bool {
		late := postGrey(s, 0.1, "deadline_ms=20")
		require.True(t, late.Trial == nil || late.Model == hash && late.Verdict == core.Error)
		return s.Status().Rules["crack"].Trial.Stopped
	})
}
