package plc

import (
	"cmp"
	"math"

	"github.com/simonvetter/modbus"
)

// handler maps Modbus's four tables onto the control and the status registers, for any unit id.
type handler struct{ *Server }

const bitsInRegister = 16

// within refuses a client that is not allowed, and addresses beyond a table's size.
func (h handler) within(client string, address, quantity uint16, size int) error {
	if int(address)+int(quantity) > size {
		return cmp.Or[error](h.allows(client), modbus.ErrIllegalDataAddress)
	}
	return h.allows(client)
}

func (h handler) HandleHoldingRegisters(r *modbus.HoldingRegistersRequest) ([]uint16, error) {
	if r.Addr >= statusBase && !r.IsWrite {
		return h.HandleInputRegisters(&modbus.InputRegistersRequest{ClientAddr: r.ClientAddr, Addr: r.Addr - statusBase, Quantity: r.Quantity})
	}
	if err := h.within(r.ClientAddr, r.Addr, r.Quantity, controlSize); err != nil {
		return nil, err
	}
	control := h.write(change{int(r.Addr), r.Args, math.MaxUint16})
	return control[r.Addr:][:r.Quantity], nil
}

func (h handler) HandleInputRegisters(r *modbus.InputRegistersRequest) ([]uint16, error) {
	if err := h.within(r.ClientAddr, r.Addr, r.Quantity, statusSize); err != nil {
		return nil, err
	}
	status := h.status()
	return status[r.Addr:][:r.Quantity], nil
}

func (h handler) HandleCoils(r *modbus.CoilsRequest) ([]bool, error) {
	if err := h.within(r.ClientAddr, r.Addr, r.Quantity, bitsInRegister); err != nil {
		return nil, err
	}
	coils := change{address: controlRegister, values: []uint16{0}}
	for i, set := range r.Args {
		bit := uint16(1) << (int(r.Addr) + i)
		coils.values[0], coils.mask = coils.values[0]|flag(bit, set), coils.mask|bit
	}
	return bitsOf(h.write(coils)[controlRegister], r.Addr, r.Quantity), nil
}

func (h handler) HandleDiscreteInputs(r *modbus.DiscreteInputsRequest) ([]bool, error) {
	if err := h.within(r.ClientAddr, r.Addr, r.Quantity, bitsInRegister); err != nil {
		return nil, err
	}
	return bitsOf(h.status()[statusRegister], r.Addr, r.Quantity), nil
}

func bitsOf(register, from, quantity uint16) []bool {
	bits := make([]bool, quantity)
	for i := range quantity {
		bits[i] = register>>(from+i)&1 == 1
	}
	return bits
}
