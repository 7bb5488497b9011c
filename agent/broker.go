package agent

import (
	"time"

	"andon/agent/link"
	"andon/config"
)

func (s *Station) linkOptions(cfg *config.Config) link.Options {
	m := cfg.MQTT
	if m == nil {
		return link.Options{}
	}
	return link.Options{
		Station: cfg.Station, Instance: s.instance, Broker: m.Broker(), ClientID: m.ClientID, TrustBroker: m.Acks == config.FromBroker,
		MaxMessage: int(m.MaxMessage), BytesPerSecond: int(m.Bandwidth), AckTimeout: time.Duration(m.AckTimeout),
	}
}

func (s *Station) startLink(cfg *config.Config) {
	if cfg.MQTT != nil {
		s.link.Store(link.Start(s.linkOptions(cfg), link.Station{
			Outbox: s.folder.Outbox, Status: s.Status, Policy: s.takePolicy, Command: s.runCommand, Piece: s.depot.Take, Log: s.Log,
		}))
	}
}

// stopLink must not be called with changeMu held, for which a pushed policy may be waiting.
func (s *Station) stopLink() {
	if l := s.link.Swap(nil); l != nil {
		l.Close()
	}
}

// announce tells the centre that the status has changed.
func (s *Station) announce() {
	if l := s.link.Load(); l != nil {
		l.Announce()
	}
}
