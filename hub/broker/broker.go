// Package broker is the hub's embedded MQTT 3.1.1 broker: a NATS server in this process, of which
// only the MQTT listener is open.
package broker

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"andon/internal/core"
	"andon/internal/loopback"
	"andon/internal/mqtt"
)

// MaxPacket is the size in bytes of the largest message, with its topic. A client that sends a
// larger one is disconnected.
const MaxPacket = 4 << 20

// greeting bounds the handshake and the sign-in. The server's own 2 s are too few for a slow link,
// or for a fleet that returns all at once.
const greeting = 15 * time.Second

// Options say where a Broker listens and stores, and whom it lets in.
type Options struct {
	// Listen is HOST:PORT. Port 0 takes a free port.
	Listen string
	// Dir holds retained messages and sessions across restarts. It is created if need be.
	Dir string
	// TLS is required off loopback. CA is then the PEM file by which the hub itself trusts it.
	TLS *tls.Config
	CA  string
	// SignIn, which is required, checks a client's credentials. Its error is logged, so it must not repeat them.
	SignIn func(username, password string) (Login, error)
}

// Broker is a running broker.
type Broker struct {
	server  *server.Server
	address *net.TCPAddr
	own     mqtt.Broker
	signIn  func(username, password string) (Login, error)
	// admitting keeps Cut from missing a client whose credentials have just been checked.
	admitting sync.RWMutex
}

// Start returns once clients can connect. The caller must Close the broker.
func Start(options Options) (*Broker, error) {
	if host, _, _ := net.SplitHostPort(options.Listen); options.TLS == nil && !loopback.Is(host) {
		return nil, core.Invalidf("the broker cannot listen on %q without TLS: give it a loopback address and a port, such as 127.0.0.1:1883", options.Listen)
	}
	address, err := net.ResolveTCPAddr("tcp", options.Listen)
	if err != nil {
		return nil, core.Invalidf("the broker cannot listen on %q: %w", options.Listen, err)
	}
	if address.IP == nil {
		address.IP = net.IPv4zero
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, core.Invalidf("the broker needs a folder that it can write to: %w", err)
	}
	b := &Broker{address: address, signIn: options.SignIn, own: mqtt.Broker{Username: HubName, Password: rand.Text()}}
	settings := &server.Options{
		DontListen: true, NoSigs: true, CustomClientAuthentication: door{b},
		JetStream: true, StoreDir: options.Dir, MaxPayload: MaxPacket,
		MQTT: server.MQTTOpts{
			Host: address.IP.String(), Port: address.Port,
			TLSConfig: options.TLS, TLSTimeout: greeting.Seconds(), AuthTimeout: greeting.Seconds(),
		},
	}
	if address.Port == 0 {
		settings.MQTT.Port = server.RANDOM_PORT
	}
	if b.server, err = server.NewServer(settings); err != nil {
		return nil, fmt.Errorf("setting up the broker: %w", err)
	}
	log := logger{fatal: make(chan string, 1)}
	b.server.SetLogger(log, false, false)
	// With no NATS port to serve, Start returns when it is done. It reports failure only to the log.
	b.server.Start()
	select {
	case reason := <-log.fatal:
		b.Close()
		return nil, fmt.Errorf("starting the broker: %s", reason)
	default:
	}
	address.Port = settings.MQTT.Port
	near := *address
	if near.IP.IsUnspecified() {
		near.IP = net.IPv4(127, 0, 0, 1)
	}
	b.own.URL = "mqtt://" + near.String()
	if options.TLS != nil {
		b.own.URL, b.own.CA = "mqtts://"+near.String(), options.CA
	}
	return b, nil
}

// URL is what clients on this machine connect to.
func (b *Broker) URL() string { return b.own.URL }

// Address is where the broker listens.
func (b *Broker) Address() *net.TCPAddr { return b.address }

// Own is the hub's own way in, to every topic. Its password is new at each start.
func (b *Broker) Own() mqtt.Broker { return b.own }

// Close disconnects the clients, and returns when the port and the folder are free.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
