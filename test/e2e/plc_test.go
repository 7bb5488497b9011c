package e2e

import (
	"encoding/binary"
	"flag"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/simonvetter/modbus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/rig"
	"andon/internal/rig/site"
	"andon/internal/rig/tinymodel"
)

// The status bits of docs/plc.md.
const (
	plcReady = 1 << iota
	plcTriggerSeen
	plcValid
	plcPass
	plcReview
	plcReject
	plcError
	plcMissed
	plcOverrun
	plcRunOfRejects
)

// plcLine is a station with a snapshot camera, and a PLC that knows only docs/plc.md.
type plcLine struct {
	*site.Station
	t       testing.TB
	port    int
	client  *modbus.ModbusClient
	picture atomic.Pointer[func() string] // nil: the camera is dead
}

// show gives each snapshot a grain of its own, as a sensor would.
func (l *plcLine) show(score float64, side int) {
	l.picture.Store(new(func() string { return grainy(score, side) }))
}

func newPLCLine(t testing.TB, top, deadline string) *plcLine {
	l := &plcLine{t: t, port: rig.FreePort(t)}
	l.show(0.9, 48)
	camera := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if picture := l.picture.Load(); picture != nil {
			_, _ = w.Write([]byte((*picture)()))
		} else {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(camera.Close)
	rule := "camera: cam, model: model.onnx, trigger: external, deadline: " + deadline
	l.Station = site.New(t, fmt.Sprintf(`%s
plc: {listen: "127.0.0.1:%d", recipes: {2: B-200}}
cameras: [{id: cam, source: "%s/snapshot"}]
rules:
  - {id: crack, %s, review_at: 0.3, reject_at: 0.8, reject_limits: {run: 3}}
  - {id: stain, %[4]s, review_at: 0.5, reject_at: 0.6}`, top, l.port, camera.URL, rule))
	return l
}

func (l *plcLine) connect() *plcLine {
	l.Start()
	var err error
	l.client, err = modbus.NewClient(&modbus.ClientConfiguration{URL: fmt.Sprint("tcp://127.0.0.1:", l.port), Timeout: rig.Patience})
	require.NoError(l.t, err)
	require.NoError(l.t, l.client.Open())
	client := l.client
	l.t.Cleanup(func() { _ = client.Close() })
	l.await(plcReady)
	return l
}

func (l *plcLine) write(address uint16, values ...uint16) {
	require.NoError(l.t, l.client.WriteRegisters(address, values))
}

// plcScan is as short as the fastest PLCs'.
const plcScan = time.Millisecond

// await polls until the status has all of some bits, and returns the status registers.
func (l *plcLine) await(bits uint16) []uint16 {
	for start := time.Now(); ; time.Sleep(plcScan) {
		status, err := l.client.ReadRegisters(100, 30, modbus.HOLDING_REGISTER)
		require.NoError(l.t, err)
		require.Less(l.t, time.Since(start), rig.Patience, "waiting for bits %b in %b", bits, status[0])
		if status[0]&bits == bits {
			return status
		}
	}
}

func textRegisters(text string) []uint16 {
	registers := make([]uint16, 20)
	_, _ = binary.Decode(append([]byte(text), make([]byte, 40)...), binary.BigEndian, registers)
	return registers
}

// inspect goes through the whole handshake for one part, and returns the status with its result.
func (l *plcLine) inspect(part string) []uint16 {
	l.write(0, slices.Concat(make([]uint16, 10), textRegisters(part))...)
	l.write(0, 1)
	result := l.await(plcValid)
	require.Equal(l.t, textRegisters(part), result[10:])
	l.write(0, 2)
	return result
}

const plcVerdictBits = plcPass | plcReview | plcReject | plcError

var plcTriggers = flag.Int("triggers", 1000, "from the simulated PLC; scripts/soak plc gives 10,000")

func TestEachTriggerGetsOneResult(t *testing.T) {
	t.Parallel()
	triggers := *plcTriggers
	l, random := newPLCLine(t, "", "1m").connect(), rand.New(rand.NewPCG(1, 2))
	parts := []struct {
		score float64
		bit   uint16
	}{{0.1, plcPass}, {0.4, plcReview}, {0.7, plcReject}} // the last only by the second rule
	for i := 1; i <= triggers; i++ {
		part := parts[random.IntN(len(parts))]
		l.show(part.score, 48)
		result := l.inspect(fmt.Sprint("P-", i))
		require.Equal(t, part.bit, result[0]&(plcVerdictBits|plcMissed|plcOverrun), "part %d", i)
		require.Equal(t, []uint16{0, uint16(i)}, result[4:6], "the counter")
		require.EqualValues(t, 1, result[9], "results waiting")
	}
	l.Stop()
	recorded := map[string]int{}
	for _, inspection := range l.Inspections() {
		recorded[inspection.Context[core.Part]+inspection.Rule]++
	}
	assert.Len(t, recorded, 2*triggers)
	assert.Len(t, l.Inspections(), 2*triggers)
}

func TestNoFaultSetsThePassBit(t *testing.T) {
	t.Parallel()
	l := newPLCLine(t, "", "1m").connect()
	l.show(0.1, 48)
	assert.EqualValues(t, plcPass, l.inspect("healthy")[0]&plcVerdictBits)

	l.write(0, 0)
	l.write(0, 1)
	l.await(plcPass)
	l.Kill()
	assert.Zero(t, l.connect().await(0)[0]&(plcValid|plcPass), "a restart forgets the result")
	l.write(0, 1) // the PLC still holds its trigger from before
	assert.EqualValues(t, plcError|plcMissed, l.await(plcValid)[0]&(plcVerdictBits|plcMissed))
	l.write(0, 2|4)
	assert.EqualValues(t, plcPass, l.inspect("after the restart")[0]&(plcVerdictBits|plcMissed))

	l.Configure(strings.ReplaceAll(l.configText(), "deadline: 1m", "deadline: 300ms"))
	l.picture.Store(nil)
	l.Reload()
	for range 3 {
		assert.EqualValues(t, plcError, l.inspect("camera dead")[0]&plcVerdictBits)
	}

	slow := newPLCLine(t, "", "20ms")
	tinymodel.Slow(t, slow.Path("model.onnx"))
	slow.show(0.1, 48)
	assert.EqualValues(t, plcError, slow.connect().inspect("model slow")[0]&plcVerdictBits)
}

// configText is the config as Configure takes it.
func (l *plcLine) configText() string {
	content, err := os.ReadFile(l.Path("andon.yaml"))
	require.NoError(l.t, err)
	return strings.SplitN(string(content), "\n", 3)[2]
}

// grainy is a picture with a score that does not compress well.
func grainy(score float64, side int) string {
	picture := image.NewGray(image.Rect(0, 0, side, side))
	for i := range picture.Pix {
		picture.Pix[i] = byte(score*255) - 20 + byte(rand.IntN(41))
	}
	var encoded strings.Builder
	_ = png.Encode(&encoded, picture)
	return encoded.String()
}

func TestOnAFullDiskThePLCGetsTrueVerdicts(t *testing.T) {
	t.Parallel()
	rig.OnSmallDisk(t, 8, func(disk string) {
		l := newPLCLine(t, "data: "+filepath.Join(disk, "data"), "1m").connect()
		l.inspect("first")
		rig.FillDisk(t, disk)
		for i := range 120 {
			score, bit := []float64{0.1, 0.4, 0.9}[i%3], []uint16{plcPass, plcReview, plcReject}[i%3]
			l.show(score, 400)
			require.Equal(t, bit, l.inspect(fmt.Sprint(i))[0]&plcVerdictBits)
		}
		assert.Contains(t, strings.Join(l.Status().Problems, "\n"), "the disk is full")
	})
}

func TestMbpollDrivesTheHandshake(t *testing.T) {
	t.Parallel()
	mbpoll, l := rig.SystemTool(t, "mbpoll"), newPLCLine(t, "", "1m").connect()
	run := func(arguments string) (values []int) {
		out, err := exec.Command(mbpoll, append([]string{"-0", "-1", "-p", fmt.Sprint(l.port)}, strings.Fields(arguments)...)...).CombinedOutput()
		require.NoError(t, err, "%s", out)
		for _, match := range regexp.MustCompile(`(?m)^\[\d+\]:\s+(\d+)`).FindAllSubmatch(out, -1) {
			value, _ := strconv.Atoi(string(match[1]))
			values = append(values, value)
		}
		return values
	}
	l.write(30, textRegisters("L7  ")...)
	for part := 41; part <= 43; part++ {
		run(fmt.Sprint("-r 0 127.0.0.1 0 2 0 ", part))
		run("-t 0 -r 0 127.0.0.1 1")
		rig.Wait(t, "the result", func() bool { return run("-t 1 -r 2 127.0.0.1")[0] == 1 })
		assert.Equal(t, []int{3, 0, part}, run("-t 3 -r 1 -c 3 127.0.0.1"))
		run("-t 0 -r 0 127.0.0.1 0 1")
	}
	l.await(plcRunOfRejects)
	inspection := l.AwaitInspection("the last part", func(i wire.Inspection) bool { return i.Context[core.Part] == "43" })
	assert.Equal(t, core.Context{"part": "43", "sku": "B-200", "lot": "L7"}, inspection.Context)
	l.AwaitStatus("the running context", func(status wire.Status) bool { return status.Context[core.SKU] == "B-200" })
}

func TestPartsThatTheStationNoticesQueueForThePLC(t *testing.T) {
	t.Parallel()
	l := &plcLine{t: t, port: rig.FreePort(t)}
	plc := fmt.Sprintf(`plc: {listen: "127.0.0.1:%d", rules: [crack]`, l.port)
	rule := strings.Replace(folderRule, "source: in", `source: in, pattern: "{part}"`, 1) + "    deadline: 1m"
	l.Station = site.New(t, plc+"}"+rule)
	l.connect()
	for part, score := range []float64{0.9, 0.1, 0.5} {
		l.Inspect(fmt.Sprint(part, ".png"), score)
	}
	for part, bit := range []uint16{plcReject, plcPass, plcReview} {
		result := l.await(plcValid)
		assert.Equal(t, bit, result[0]&plcVerdictBits)
		assert.Equal(t, textRegisters(fmt.Sprint(part)), result[10:])
		l.write(0, 2)
		l.write(0, 0)
	}
	l.Stop()

	l.Configure(plc + ", allow: [127.0.0.2]}" + rule)
	l.Start()
	require.NoError(t, l.client.Open())
	assert.Error(t, l.client.WriteRegister(0, 1))
	l.AwaitLog("not under plc.allow")
}

func TestAFileGivesThePLCOneResultEvenIfItsRecordCannotBeStored(t *testing.T) {
	t.Parallel()
	l := &plcLine{t: t, port: rig.FreePort(t)}
	l.Station = site.New(t, fmt.Sprintf(`plc: {listen: "127.0.0.1:%d", rules: [crack]}`, l.port)+folderRule+"    deadline: 1m")
	l.Drop("from before the start.png", 0.1)
	l.connect().AwaitInspection("the old file", func(wire.Inspection) bool { return true })
	var limit unix.Rlimit
	require.NoError(t, unix.Prlimit(l.PID(), unix.RLIMIT_FSIZE, nil, &limit))
	require.NoError(t, unix.Prlimit(l.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: limit.Max}, nil))
	l.Drop("a.png", 0.1)
	l.AwaitLog("records cannot be stored")
	require.NoError(t, unix.Prlimit(l.PID(), unix.RLIMIT_FSIZE, &limit, nil))
	l.AwaitInspection("the second try", func(i wire.Inspection) bool { return i.Source == "a.png" })
	assert.EqualValues(t, 1, l.await(plcPass)[9], "results waiting")
}
