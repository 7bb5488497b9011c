package rig

import (
	"net"
	"sync"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/require"
)

// Proxy stands between MQTT clients and a broker on loopback, and lets a test tamper with each packet.
type Proxy struct {
	URL   string
	mu    sync.Mutex
	conns []net.Conn
}

// StartProxy forwards a packet, in either direction, if pass returns true. pass may change it, or take its time.
func StartProxy(t testing.TB, broker string, pass func(packet packets.ControlPacket, toBroker bool) bool) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{URL: "mqtt://" + listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); p.Cut() })
	relay := func(from, to net.Conn, toBroker bool) {
		defer to.Close()
		for {
			packet, err := packets.ReadPacket(from)
			if err != nil || pass(packet, toBroker) && packet.Write(to) != nil {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", broker)
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, server)
			p.mu.Unlock()
			go relay(client, server, true)
			go relay(server, client, false)
		}
	}()
	return p
}

// Cut closes every connection so far.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}
