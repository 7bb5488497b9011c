package soak

import (
	"sync/atomic"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"andon/internal/rig"
)

// A tamperer sees each packet of a link, and says whether it gets through.
type tamperer func(packet packets.ControlPacket, toBroker bool) bool

// A link is the network between one process and the broker.
type link struct {
	*rig.Proxy
	tamper atomic.Pointer[tamperer]
}

func (p *plant) newLink() *link {
	l := &link{}
	l.Proxy = rig.StartProxy(p.t, p.broker.Address(), func(packet packets.ControlPacket, toBroker bool) bool {
		tamper := l.tamper.Load()
		return tamper == nil || (*tamper)(packet, toBroker)
	})
	return l
}

func (l *link) spoil(tamper tamperer) { l.tamper.Store(&tamper) }

func (l *link) mend() { l.tamper.Store(nil) }

// takeDown cuts the connection, and each new one.
func (l *link) takeDown() {
	l.spoil(func(packets.ControlPacket, bool) bool { l.Cut(); return false })
	l.Cut()
}
