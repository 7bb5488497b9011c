// Package broker is the hub's embedded MQTT 3.1.1 broker: a NATS server in this process, of which
// only the MQTT listener is open.
package broker

import (
	"fmt"
	"net"
	"os"

	"github.com/nats-io/nats-server/v2/server"

	"andon/internal/core"
	"andon/internal/loopback"
)

// MaxPacket is the size in bytes of the largest message, with its topic. A client that sends a
// larger one is disconnected.
const MaxPacket = 4 << 20

// Options say where a Broker listens and stores.
type Options struct {
	// Listen is a loopback address, since the broker asks for no password. Port 0 takes a free port.
	Listen string
	// Dir holds retained messages and sessions across restarts. It is created if need be.
	Dir string
}

// Broker is a running broker.
type Broker struct {
	server  *server.Server
	address *net.TCPAddr
}

// Start returns once clients can connect. The caller must Close the broker.
func Start(options Options) (*Broker, error) {
	if host, _, _ := net.SplitHostPort(options.Listen); !loopback.Is(host) {
		return nil, core.Invalidf("the broker cannot listen on %q: it asks for no password, so give it a loopback address and a port, such as 127.0.0.1:1883", options.Listen)
	}
	address, err := net.ResolveTCPAddr("tcp", options.Listen)
	if err != nil {
		return nil, core.Invalidf("the broker cannot listen on %q: %w", options.Listen, err)
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, core.Invalidf("the broker needs a folder that it can write to: %w", err)
	}
	settings := &server.Options{
		DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: options.Dir, MaxPayload: MaxPacket,
		MQTT: server.MQTTOpts{Host: address.IP.String(), Port: address.Port},
	}
	if address.Port == 0 {
		settings.MQTT.Port = server.RANDOM_PORT
	}
	nats, err := server.NewServer(settings)
	if err != nil {
		return nil, fmt.Errorf("setting up the broker: %w", err)
	}
	log := logger{fatal: make(chan string, 1)}
	nats.SetLogger(log, false, false)
	// With no NATS port to serve, Start returns when it is done. It reports failure only to the log.
	nats.Start()
	b := &Broker{nats, address}
	select {
	case reason := <-log.fatal:
		b.Close()
		return nil, fmt.Errorf("starting the broker: %s", reason)
	default:
		address.Port = settings.MQTT.Port
		return b, nil
	}
}

// URL is what clients connect to: mqtt://HOST:PORT.
func (b *Broker) URL() string { return "mqtt://" + b.address.String() }

// Close disconnects the clients, and returns when the port and the folder are free.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
