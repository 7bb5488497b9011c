package plc

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"andon/agent"
	"andon/internal/core"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

type bench struct {
	handshake
	now time.Time
}

func (b *bench) pulse(bit uint16) (*slot, bool) {
	part, stale := b.write(change{controlRegister, []uint16{bit}, bit})
	b.write(change{controlRegister, []uint16{0}, bit})
	return part, stale
}

func (b *bench) trigger(number uint16) *slot {
	b.write(change{numberRegister, []uint16{0, number}, math.MaxUint16})
	part, _ := b.pulse(triggerBit)
	return part
}

func (b *bench) decide(part *slot, verdict core.Verdict) {
	part.result = &agent.PartResult{Verdict: verdict, Score: 0.25, Due: b.now.Add(time.Second)}
}

func (b *bench) read() [statusSize]uint16 { return b.status(agent.GateState{Ready: true}, b.now) }

func (b *bench) bits() uint16 { return b.read()[statusRegister] &^ heartbeatBit }

func TestResultsComeInTheOrderOfTheirTriggers(t *testing.T) {
	b := bench{now: noon}
	first, second := b.trigger(1), b.trigger(2)
	b.decide(second, core.Pass)
	b.pulse(acknowledgeBit)
	assert.EqualValues(t, readyBit, b.bits(), "the second is decided, but the first is not")

	b.decide(first, core.Reject)
	b.pulse(acknowledgeBit) // of nothing that was read, so of nothing
	registers := b.read()
	assert.EqualValues(t, readyBit|validBit|rejectBit, b.bits())
	assert.Equal(t, []uint16{3, 0, 1, 0, 1, 0x3e80, 0, 250, 2}, registers[verdictRegister:partEchoRegister])

	b.write(change{controlRegister, []uint16{acknowledgeBit}, acknowledgeBit})
	assert.EqualValues(t, readyBit, b.bits(), "nothing shows until the acknowledge falls")
	b.write(change{controlRegister, []uint16{0}, acknowledgeBit})
	assert.EqualValues(t, readyBit|validBit|passBit, b.bits())
	assert.EqualValues(t, 2, b.read()[numberEchoRegister+1])
}

func TestATriggerBitThatWasNeverSeenLowIsInDoubt(t *testing.T) {
	var b bench
	b.pulse(clearBit)
	_, stale := b.pulse(triggerBit)
	assert.True(t, stale)
	_, stale = b.pulse(triggerBit)
	assert.False(t, stale)
}

func TestAFullQueueStopsEveryPassUntilTheFaultIsCleared(t *testing.T) {
	b := bench{now: noon}
	for number := range uint16(maxWaiting + 1) {
		b.decide(b.trigger(number+1), core.Pass)
	}
	assert.EqualValues(t, validBit|errorBit|overrunBit, b.bits())
	b.pulse(clearBit)
	assert.EqualValues(t, readyBit, b.bits())
	b.decide(b.trigger(99), core.Pass)
	assert.EqualValues(t, readyBit|validBit|passBit, b.bits())
}

// Whatever a PLC does, the pass bit stands only for a part that passed, and that is either the
// latest one or inside its deadline and told apart by its number.
func TestThePassBitIsNeverAnotherPartsOrLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := bench{now: noon}
		var parts []*slot
		t.Repeat(map[string]func(*rapid.T){
			"trigger":     func(t *rapid.T) { parts = append(parts, b.trigger(rapid.Uint16Range(0, 50).Draw(t, "number"))) },
			"acknowledge": func(*rapid.T) { b.pulse(acknowledgeBit) },
			"clear":       func(*rapid.T) { b.pulse(clearBit) },
			"wait":        func(*rapid.T) { b.now = b.now.Add(400 * time.Millisecond) },
			"decide": func(t *rapid.T) {
				if len(parts) > 0 {
					if part := rapid.SampledFrom(parts).Draw(t, "part"); part.result == nil {
						b.decide(part, rapid.SampledFrom(core.Verdicts).Draw(t, "verdict"))
					}
				}
			},
			"": func(t *rapid.T) {
				registers := b.read()
				if registers[statusRegister]&passBit == 0 {
					return
				}
				counter := int(registers[counterRegister+1])
				part := parts[counter-1]
				require.Equal(t, core.Pass, part.result.Verdict)
				require.Equal(t, part.number[1], registers[numberEchoRegister+1])
				for _, later := range parts[counter:] {
					require.False(t, b.now.After(part.result.Due))
					require.True(t, part.number[1] != 0 && later.number[1] != 0 && later.number != part.number)
				}
			},
		})
	})
}

func TestText(t *testing.T) {
	assert.Equal(t, text{0x502d, 0x3700}, textOf("P-7"))
	assert.Equal(t, "P-7", text{0x502d, 0x3720, 0x2000, 0x4141}.String())
	assert.Equal(t, "?", text{0xff00}.String())
}

func TestAPassForANoticedPartEndsWithItsDeadline(t *testing.T) {
	b := bench{now: noon}
	part := b.enqueue(identity{})
	part.noticed = true
	b.decide(part, core.Pass)
	assert.NotZero(t, b.bits()&passBit)
	b.now = b.now.Add(2 * time.Second)
	assert.EqualValues(t, readyBit|validBit|errorBit, b.bits())
}
