package link

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/buffer"
	"andon/hub/ingest"
	"andon/internal/mqtt"
	"andon/internal/rig"
	"andon/internal/rig/centre"
)

const plenty = 1 << 30

func centreOn(t testing.TB, broker *rig.Mosquitto) *centre.Centre {
	return centre.Start(t, mqtt.Broker{URL: broker.URL()})
}

func TestDeniedWritesShowAsMissingAcksAndArriveLater(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t, "acl_file "+rig.WriteFile(t, t.TempDir(), "acl", "topic read andon/#\n"))
	c, s := centreOn(t, broker), newStation(t, plenty).connect(broker.URL())
	ids := append(s.write(5, buffer.Passes, 0), s.write(1, buffer.ReviewFrames, 200_000)...)
	s.awaitProblem("acks are missing, and 6 records wait")
	assert.Empty(t, c.All())

	broker.Kill()
	broker.Start()
	c.Await(ids...)
	s.awaitEmpty()
	rig.Wait(t, "the problem to clear", func() bool { return len(s.Status().Problems) == 0 })
}

func TestACentreThatWasAwayGetsEverythingEvenAfterTheBrokerWasKilled(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	watcher := broker.Subscribe("andon/v1/s/records")
	s := newStation(t, plenty).connect(broker.URL())
	s.awaitConnections(1)
	var ids []string
	for range 15 {
		ids = append(ids, s.write(100, buffer.Passes, 0)...)
	}
	rig.Wait(t, "a watcher that never acks to see the last record", func() bool { return strings.Contains(watcher.Stdout(), ids[1499]+`"`) })
	assert.Equal(t, 1500, s.stats().Waiting())

	broker.Kill()
	broker.Start()
	s.awaitConnections(2)
	s.awaitProblem("acks are missing")
	centreOn(t, broker).Await(ids...)
	s.awaitEmpty()
}

func TestAMessageOverTheBrokersSizeLimitIsNotTakenAsDelivered(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t, "message_size_limit 50000")
	c, s := centreOn(t, broker), newStation(t, plenty).connect(broker.URL())
	frame := s.write(1, buffer.KeptFrames, 100_000)
	s.awaitProblem("acks are missing")
	c.Await(s.write(1, buffer.Labels, 0)...)

	s.Close()
	s.connect(broker.URL(), func(o *Options) { o.MaxMessage = 40_000 })
	assert.Len(t, c.Await(frame...).Picture, 100_000)
}

func TestALargeFrameCrossesASmallPacketLimitAndAnOversizedRecordBlocksNothing(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t, "max_packet_size 131072")
	c, s := centreOn(t, broker), newStation(t, plenty)
	require.NoError(t, s.outbox.Write(func(b *buffer.Batch) {
		b.Add(buffer.Passes, buffer.Tag{Kind: "inspection"}, nil, func(buffer.Stamp) []byte { return make([]byte, 200_000) })
	}).Wait())
	ids := append(s.write(3000, buffer.Passes, 0), s.write(1, buffer.KeptFrames, 3_000_000)...)
	s.connect(broker.URL())
	assert.Len(t, c.Await(ids...).Picture, 3_000_000)
	rig.Wait(t, "the loss record", func() bool { return len(centre.Records[wire.Loss](c, wire.LossKind)) > 0 })
	assert.Equal(t, [][2]uint64{{1, 1}}, centre.Records[wire.Loss](c, wire.LossKind)[0].Ranges)
	assert.EqualValues(t, 1, s.Counters().Connections)
}

func TestAPolicyArrivesAfterABrokerRestartAndAfterAFloodOfJunk(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t, "max_queued_messages 2000")
	s := newStation(t, plenty).connect(broker.URL())
	s.awaitConnections(1)
	broker.Kill()
	broker.Start("max_queued_messages 2000")
	s.awaitConnections(2)
	broker.Publish("andon/v1/s/policy", "", "-r")
	for _, channel := range []string{"ack", "command", "policy"} {
		broker.Publish("andon/v1/s/"+channel, "{", "--repeat", "1100")
	}
	broker.Publish("andon/v1/s/policy", "valid")
	assert.NotContains(t, s.awaitPolicy("valid"), "", "an empty payload is no policy")
	assert.EqualValues(t, 2, s.Counters().Connections)
}

func TestARefusedSubscriptionShowsInTheStatus(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	// Mosquitto's own access file grants every subscription and then delivers nothing, so the proxy refuses for it.
	var policyRequest atomic.Int32
	proxy := rig.StartProxy(t, broker.Address(), func(packet packets.ControlPacket, _ bool) bool {
		if request, ok := packet.(*packets.SubscribePacket); ok && request.Topics[0] == "andon/v1/s/policy" {
			policyRequest.Store(int32(request.MessageID))
		}
		if answer, ok := packet.(*packets.SubackPacket); ok && int32(answer.MessageID) == policyRequest.Load() {
			answer.ReturnCodes[0] = 0x80
		}
		return true
	})
	c, s := centreOn(t, broker), newStation(t, plenty).connect(proxy.URL)
	s.awaitProblem("the broker refused the subscription to andon/v1/s/policy")
	c.Await(s.write(1, buffer.Passes, 0)...)
}

// Not parallel: it measures the allocations of the whole process.
func TestAHugeRetainedPolicyIsClippedWithoutAReconnect(t *testing.T) {
	broker := rig.StartMosquitto(t)
	broker.Publish("andon/v1/s/policy", strings.Repeat("x", 100<<20), "-r")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := newStation(t, plenty).connect(broker.URL())
	s.awaitConnections(1)
	broker.Publish("andon/v1/s/policy", "valid")
	policies := s.awaitPolicy("valid")
	runtime.ReadMemStats(&after)
	assert.Len(t, policies[0], maxIncoming+1)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(50<<20))
	assert.EqualValues(t, 1, s.Counters().Connections)
}

func TestTwoStationsOfOneNameReportTheClashAndBothDeliver(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	c := centreOn(t, broker)
	a, b := newStation(t, plenty).connect(broker.URL()), newStation(t, plenty).connect(broker.URL())
	for _, s := range []*station{a, b} {
		s.awaitProblem("name clash")
		c.Await(s.write(10, buffer.Passes, 0)...)
		assert.EqualValues(t, 1, s.Counters().Connections)
	}
	assert.Len(t, c.All(), 20)
	b.Close()
	rig.Wait(t, "the clash to clear", func() bool { return len(a.Status().Problems) == 0 })
}

func TestTheWillSaysOfflineAndAStaleOneIsCorrected(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	proxy := rig.StartProxy(t, broker.Address(), func(packets.ControlPacket, bool) bool { return true })
	watcher := broker.Subscribe("andon/v1/s/status")
	awaitOnline := func(want ...bool) {
		t.Helper()
		rig.Wait(t, fmt.Sprint("the statuses ", want), func() bool {
			var seen []bool
			for _, status := range rig.JSONLines[wire.Presence](t, watcher.Stdout()) {
				seen = append(seen, status.Online)
			}
			return slices.Equal(slices.Compact(seen), want)
		})
	}
	s := newStation(t, plenty).connect(proxy.URL)
	awaitOnline(true)
	proxy.Cut()
	awaitOnline(true, false, true)
	broker.Publish("andon/v1/s/status", `{"online": false, "instance": "before the power cut"}`, "-r")
	awaitOnline(true, false, true, false, true)
	s.Close()
	awaitOnline(true, false, true, false, true, false)
}

func TestLabelsAndRecordsOvertakeABacklogOfFramesUnderABandwidthCap(t *testing.T) {
	t.Parallel()
	const bytesPerSecond = 200_000
	broker := rig.StartMosquitto(t)
	c, s := centreOn(t, broker), newStation(t, plenty)
	frames := s.write(1000, buffer.ReviewFrames, 50_000) // over four minutes' worth
	start := time.Now()
	s.connect(broker.URL(), func(o *Options) { o.BytesPerSecond = bytesPerSecond })
	c.Await(frames[:3]...)
	c.Await(append(s.write(1, buffer.Labels, 0), s.write(1, buffer.Passes, 0)...)...)
	sent := s.Counters().BytesSent
	assert.Less(t, len(c.All()), len(frames)/2)
	assert.LessOrEqual(t, float64(sent), time.Since(start).Seconds()*bytesPerSecond+51_000)
}

func TestTrustingTheBrokerNeedsItsAcknowledgement(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	var swallowed atomic.Int32
	proxy := rig.StartProxy(t, broker.Address(), func(packet packets.ControlPacket, _ bool) bool {
		publish, ok := packet.(*packets.PublishPacket)
		return !ok || publish.TopicName != "andon/v1/s/records" || swallowed.Add(1) > 1
	})
	watcher := broker.Subscribe("andon/v1/s/records")
	s := newStation(t, plenty).connect(proxy.URL, func(o *Options) { o.TrustBroker = true })
	id := s.write(1, buffer.Labels, 0)[0]
	rig.Wait(t, "the publish", func() bool { return swallowed.Load() > 0 })
	proxy.Cut()
	s.awaitEmpty()
	rig.Wait(t, "the record", func() bool { return strings.Contains(watcher.Stdout(), id) })
}

func TestRefusedAndShedRecordsBecomeLossRecords(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	s := newStation(t, 100_000)
	s.write(1000, buffer.Passes, 0)
	label := s.write(1, buffer.Labels, 0)[0]
	shed := uint64(1001 - s.stats().Waiting())
	s.connect(broker.URL()).awaitConnections(1)
	broker.Publish("andon/v1/s/ack", `{"refused": [{"id": "`+label+`", "reason": "no such inspection"}], "later": "fields are ignored"}`)
	rig.Wait(t, "the refusal", func() bool { return s.stats().Tiers[buffer.Labels].Records == 0 })

	c := centreOn(t, broker)
	counts := map[string]uint64{}
	rig.Wait(t, "both losses", func() bool {
		clear(counts)
		for _, loss := range centre.Records[wire.Loss](c, wire.LossKind) {
			counts[loss.Reason+loss.Detail] += loss.Counts[0].Count
		}
		return len(counts) == 2
	})
	assert.Equal(t, map[string]uint64{"quota": shed, "refusedno such inspection": 1}, counts)
	s.awaitEmpty()
	assert.False(t, slices.ContainsFunc(c.All(), func(d ingest.Delivery) bool { return d.ID == label }))
}

func TestAnAckThatTheDiskDidNotTakeIsAskedForAgain(t *testing.T) {
	t.Parallel()
	broker := rig.StartMosquitto(t)
	c, s := centreOn(t, broker), newStation(t, plenty)
	ids := s.write(5, buffer.Passes, 0)
	mend := rig.FailWrites(t, filepath.Join(s.path, "outbox.db"))
	s.connect(broker.URL(), func(o *Options) { o.AckTimeout = time.Hour })
	c.Await(ids...)
	rig.Wait(t, "the ack to fail", func() bool { return s.stats().Failure != nil })
	mend()
	s.awaitEmpty()
}

func TestAHugeStatusIsCutToFitAndKeepsThePolicysAnswer(t *testing.T) {
	status := wire.Status{PolicyVersion: 7, Rules: map[string]wire.RuleStatus{}, Cameras: map[string]wire.CameraStatus{}}
	for i := range 128 {
		name := fmt.Sprintf("%064d", i)
		status.Rules[name], status.Cameras[name] = wire.RuleStatus{Camera: name, Notes: []string{name}}, wire.CameraStatus{Name: name}
	}
	for _, limit := range []int{2000, 31_000, 50_000} {
		encoded := fit(status, limit)
		assert.LessOrEqual(t, len(encoded), limit)
		assert.Contains(t, string(encoded), `"policy_version":7`)
		assert.Contains(t, string(encoded), "left out")
	}
}
