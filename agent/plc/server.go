package plc

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/simonvetter/modbus"
	"golang.org/x/time/rate"

	"andon/agent"
	"andon/agent/wire"
	"andon/config"
	"andon/internal/core"
)

// Server serves one station to its PLC.
type Server struct {
	station   *agent.Station
	config    *config.PLC
	modbus    *modbus.ModbusServer
	strangers rate.Sometimes

	mu        sync.Mutex
	handshake handshake
	closed    bool
	changed   chan struct{} // the SKU or the lot
	following sync.WaitGroup
	astray    bool // the station could not take them, and would judge by the ones before
}

// Serve starts listening. It must be called before the station runs.
func Serve(station *agent.Station) (*Server, error) {
	s := &Server{station: station, config: station.Config().PLC, changed: make(chan struct{}, 1), strangers: rate.Sometimes{Interval: time.Minute}}
	if !s.config.Triggered {
		station.OnPart(s.notePart)
	}
	var err error
	s.modbus, err = modbus.NewServer(&modbus.ServerConfiguration{
		URL: "tcp://" + s.config.Listen, MaxClients: 64, Timeout: time.Minute, Logger: slog.NewLogLogger(station.Log.Handler(), slog.LevelDebug),
	}, handler{s})
	if err == nil {
		err = s.modbus.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the Modbus server: %w", err)
	}
	s.following.Go(s.followContext)
	return s, nil
}

// Close drops the PLC's connections, which tells it that no result will come.
func (s *Server) Close() {
	_ = s.modbus.Stop()
	s.mu.Lock()
	s.closed = true
	close(s.changed)
	s.mu.Unlock()
	s.following.Wait()
}

func (s *Server) notePart(result agent.PartResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.astray {
		result.Verdict = core.Error
	}
	part := s.handshake.enqueue(identity{id: textOf(result.Part)})
	part.result, part.noticed = &result, true
}

func (s *Server) status() [statusSize]uint16 {
	state := s.station.GateState()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.astray && !s.config.Triggered { // a trigger carries its own SKU
		state.Ready = false
	}
	return s.handshake.status(state, time.Now())
}

var (
	errStale    = errors.New("the trigger bit was set already when the station started; write it as 0 first")
	errNotReady = errors.New("the trigger came while the station was not ready")
)

// write makes a change, which for a read is empty, and returns the control registers.
func (s *Server) write(c change) (control [controlSize]uint16) {
	ready := s.station.GateState().Ready
	s.mu.Lock()
	h := &s.handshake
	before := s.context()
	if !s.config.Triggered { // the rules notice parts themselves
		c.mask &^= triggerBit
	}
	part, stale := h.write(c)
	control = h.control
	context := s.context()
	if !maps.Equal(before, context) && !s.closed {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
	var refusal error
	if part != nil && stale {
		h.missed, refusal = true, errStale
	} else if part != nil && !ready {
		h.missed, refusal = true, errNotReady
	}
	s.mu.Unlock()

	if part != nil {
		s.station.TriggerPart(context.With(core.Context{core.Part: part.name()}), refusal, func(result agent.PartResult) {
			s.mu.Lock()
			defer s.mu.Unlock()
			part.result = &result
		})
	}
	return control
}

// name is the part's id in records: its text, or else its number.
func (i identity) name() string {
	if number := uint32(i.number[0])<<16 | uint32(i.number[1]); number != 0 {
		return cmp.Or(i.id.String(), fmt.Sprint(number))
	}
	return i.id.String()
}

// context is the SKU and the lot in the registers. It needs mu.
func (s *Server) context() core.Context {
	control := &s.handshake.control
	sku := text(control[skuRegister:]).String()
	if recipe := fmt.Sprint(control[recipeRegister]); sku == "" && recipe != "0" {
		sku = cmp.Or(s.config.Recipes[recipe], recipe)
	}
	return core.Context{core.SKU: sku, core.Lot: text(control[lotRegister:]).String()}
}

// followContext makes the PLC's SKU and lot the station's running context. That waits for the
// disk, so it happens here and not while the PLC waits; a trigger carries its own.
func (s *Server) followContext() {
	told := core.Context{}
	for retry := (<-chan time.Time)(nil); ; {
		select {
		case _, open := <-s.changed:
			if !open {
				return
			}
		case <-retry:
		}
		s.mu.Lock()
		context := s.context()
		s.mu.Unlock()
		// Registers that the PLC never filled must not erase what someone else has set.
		maps.DeleteFunc(context, func(key core.ContextKey, value string) bool { return told[key] == value })
		_, err := s.station.SetContext(wire.ContextChange{Context: context})
		s.mu.Lock()
		known := s.astray
		s.astray = err != nil
		s.mu.Unlock()
		if retry = nil; err == nil {
			maps.Copy(told, context)
		} else if retry = time.After(time.Second); !known {
			s.station.Log.Error("the PLC's SKU and lot could not be set; trying again each second", "cause", err)
		}
	}
}

// allows refuses with an error on which the library closes the connection.
func (s *Server) allows(client string) error {
	address, err := netip.ParseAddrPort(client)
	if err == nil && (len(s.config.Allow) == 0 || slices.ContainsFunc(s.config.Allow, func(n config.Network) bool { return n.Contains(address.Addr().Unmap().WithZone("")) })) {
		return nil
	}
	s.strangers.Do(func() { s.station.Log.Warn("refused a Modbus client that is not under plc.allow", "address", client) })
	return modbus.ErrProtocolError
}
