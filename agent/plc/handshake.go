package plc

import (
	"math"
	"slices"
	"time"

	"andon/agent"
	"andon/internal/core"
)

// maxWaiting is how many results wait for the PLC before the oldest is lost.
const maxWaiting = 32

// handshake is the state behind the registers.
type handshake struct {
	control [controlSize]uint16
	// armed is false until the trigger bit has been written as 0. A bit that is found set after a
	// restart is no edge: its part may be long gone.
	armed   bool
	waiting []*slot // the oldest first
	counter uint32
	missed  bool
	overrun bool
	// outOfStep means that a result was lost from a full queue, so a PLC that counts results would
	// give each later one to the wrong part. Nothing passes until it clears the faults.
	outOfStep bool
}

// identity is what the PLC called a part. It is echoed bit for bit.
type identity struct {
	number [2]uint16
	id     text
}

// A slot is one part's place in the queue, taken when the part comes and filled when it is decided.
type slot struct {
	identity
	counter uint32
	result  *agent.PartResult
	noticed bool // by the station itself, so the PLC has no trigger to count the time from
	shown   bool // the PLC has read it, so that an acknowledge can mean it
}

// A change writes control registers from an address on. Of the control bits it touches only those in mask.
type change struct {
	address int
	values  []uint16
	mask    uint16
}

// write returns, on a rising edge of the trigger, the new part's slot and whether the edge is in doubt.
func (h *handshake) write(c change) (triggered *slot, stale bool) {
	if c.address != controlRegister || len(c.values) == 0 {
		c.mask = 0
	}
	before := h.control[controlRegister]
	copy(h.control[c.address:], c.values)
	after := before&^c.mask | h.control[controlRegister]&c.mask
	h.control[controlRegister] = after
	rose := after &^ before
	if rose&acknowledgeBit != 0 && h.decided() && h.waiting[0].shown {
		h.waiting = h.waiting[1:]
	}
	if rose&clearBit != 0 {
		if h.outOfStep {
			h.waiting = nil
		}
		h.missed, h.overrun, h.outOfStep = false, false, false
	}
	if rose&triggerBit != 0 {
		part := identity{[2]uint16(h.control[numberRegister:]), text(h.control[partRegister:])}
		// A result that could be taken for this part's must go.
		if slices.ContainsFunc(h.waiting, func(s *slot) bool { return s.identity == part || s.identity == identity{} || part == identity{} }) {
			h.waiting, h.overrun = nil, true
		}
		triggered, stale = h.enqueue(part), !h.armed
	}
	h.armed = h.armed || c.mask&^after&triggerBit != 0
	return triggered, stale
}

func (h *handshake) enqueue(part identity) *slot {
	if len(h.waiting) == maxWaiting {
		h.waiting, h.overrun, h.outOfStep = h.waiting[1:], true, true
	}
	h.counter++
	h.waiting = append(h.waiting, &slot{identity: part, counter: h.counter})
	return h.waiting[len(h.waiting)-1]
}

func (h *handshake) decided() bool { return len(h.waiting) > 0 && h.waiting[0].result != nil }

// The verdicts' codes, and from them their bits, follow core.Verdicts: 1 is a pass, 4 an error.
func verdictCode(verdict core.Verdict) uint16 {
	return uint16(slices.Index(core.Verdicts, verdict) + 1)
}

// status is what the PLC reads. A result shows only while the acknowledge bit is low.
func (h *handshake) status(state agent.GateState, now time.Time) (registers [statusSize]uint16) {
	control := h.control[controlRegister]
	registers[statusRegister] = flag(readyBit, state.Ready && len(h.waiting) < maxWaiting) | flag(triggerSeenBit, control&triggerBit != 0) |
		flag(missedBit, h.missed) | flag(overrunBit, h.overrun) | flag(runOfRejectsBit, state.RunOfRejects) | flag(heartbeatBit, now.Unix()%2 == 0)
	registers[waitingRegister] = uint16(len(h.waiting))
	if !h.decided() || control&acknowledgeBit != 0 {
		return registers
	}
	head := h.waiting[0]
	head.shown = true
	verdict := head.result.Verdict
	// Past its deadline, a pass could let the wrong part through, unless it answers the latest trigger.
	if verdict == core.Pass && (h.outOfStep || (head.noticed || len(h.waiting) > 1) && now.After(head.result.Due)) {
		verdict = core.Error
	}
	code := verdictCode(verdict)
	registers[statusRegister] |= validBit | passBit<<(code-1)
	registers[verdictRegister] = code
	copy(registers[numberEchoRegister:], head.number[:])
	copy(registers[partEchoRegister:], head.id[:])
	putLong(registers[counterRegister:], head.counter)
	putLong(registers[scoreRegister:], math.Float32bits(float32(head.result.Score)))
	registers[milliRegister] = uint16(int16(math.Round(min(max(float64(head.result.Score)*1000, math.MinInt16), math.MaxInt16))))
	return registers
}
