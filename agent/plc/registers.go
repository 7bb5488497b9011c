// Package plc is a Modbus TCP server with the handshake of a smart camera. docs/plc.md has the
// register map; handshake.go is its logic, with no network and no clock of its own.
package plc

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// What the PLC writes: holding registers from 0. The control bits are also coils.
const (
	controlRegister = 0
	recipeRegister  = 1
	numberRegister  = 2 // and 3: the part's number, high word first
	partRegister    = 10
	lotRegister     = 30
	skuRegister     = 50
	controlSize     = 70
)

// The control bits.
const (
	triggerBit = 1 << iota
	acknowledgeBit
	clearBit
)

// What the PLC reads: input registers from 0, and the same as holding registers from statusBase.
// The status bits are also discrete inputs.
const (
	statusBase = 100

	statusRegister     = 0
	verdictRegister    = 1
	numberEchoRegister = 2 // and 3
	counterRegister    = 4 // and 5
	scoreRegister      = 6 // and 7: a float32
	milliRegister      = 8 // the score times 1,000
	waitingRegister    = 9
	partEchoRegister   = 10
	statusSize         = 30
)

// The status bits.
const (
	readyBit = 1 << iota
	triggerSeenBit
	validBit
	passBit
	reviewBit
	rejectBit
	errorBit
	missedBit
	overrunBit
	runOfRejectsBit
	heartbeatBit
)

// textRegisters hold 40 characters, two in each, the first in the high byte.
const textRegisters = 20

type text [textRegisters]uint16

func textOf(s string) (t text) {
	var padded [2 * textRegisters]byte
	copy(padded[:], s)
	_, _ = binary.Decode(padded[:], binary.BigEndian, t[:])
	return t
}

// String ends at the first NUL and drops the spaces with which PLCs pad.
func (t text) String() string {
	encoded, _ := binary.Append(nil, binary.BigEndian, t[:])
	encoded, _, _ = bytes.Cut(encoded, []byte{0})
	return strings.ToValidUTF8(string(bytes.TrimSpace(encoded)), "?")
}

func putLong(registers []uint16, value uint32) {
	registers[0], registers[1] = uint16(value>>16), uint16(value)
}

func flag(bit uint16, set bool) uint16 {
	if set {
		return bit
	}
	return 0
}
