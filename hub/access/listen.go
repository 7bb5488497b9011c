package access

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"andon/agent/wire"
	"andon/hub/access/certs"
	"andon/hub/access/enrol"
	"andon/hub/broker"
	"andon/internal/core"
	"andon/internal/loopback"
)

// TLSFolder holds the hub's certificate authority, in its data folder.
const TLSFolder = "tls"

// Security says how the hub's listeners are encrypted. Off loopback they always are.
type Security struct {
	// TLS encrypts on loopback too.
	TLS bool
	// Names are those by which people and stations reach the hub, if not the machine's own.
	Names []string
	// Cert and Key are PEM files for the pages, in place of the hub's own. The broker keeps to the
	// hub's own, so that renewing these cannot lock the stations out.
	Cert, Key string
}

func (s Security) encrypts(listen string) bool {
	host, _, _ := net.SplitHostPort(listen)
	return s.TLS || s.Cert != "" || !loopback.Is(host)
}

func (s Security) hosts(listen string) []string {
	return append(append([]string{}, s.Names...), certs.HostsOf(listen)...)
}

func (g *Guard) certify(listen string, security Security) (err error) {
	for _, name := range security.Names {
		if !isHost(name) {
			return core.Invalidf("%.100q is not a host's name or address, such as hub.example; leave out https:// and the port", name)
		}
	}
	if g.authority == nil {
		if g.authority, err = certs.Open(filepath.Join(g.dir, TLSFolder)); err != nil {
			return err
		}
	}
	return g.authority.Cover(security.hosts(listen)...)
}

// StartBroker starts the embedded broker for this guard's stations and engineers. It must come before
// the pages are served. The caller closes the broker.
func (g *Guard) StartBroker(listen, dir string, security Security) (*broker.Broker, error) {
	options := broker.Options{Listen: listen, Dir: dir, SignIn: g.brokerSignIn}
	if security.encrypts(listen) {
		if err := g.certify(listen, security); err != nil {
			return nil, err
		}
		options.TLS, options.CA = g.authority.TLS(), g.authority.File()
	}
	started, err := broker.Start(options)
	if err == nil {
		g.broker.Store(started)
	}
	return started, err
}

// address is what the running hub writes down for the commands that print links and tokens.
type address struct {
	Version int      `json:"version"`
	URLs    []string `json:"urls"`
	Pin     string   `json:"pin,omitempty"`
	// OwnBroker is false where the hub uses an existing one, whose accounts it cannot make.
	OwnBroker bool `json:"own_broker"`
}

const (
	addressFile    = "address.json"
	addressVersion = 1
)

// Listen opens the listener for the pages, and returns their likeliest URL. It comes after StartBroker.
func (g *Guard) Listen(listen string, security Security) (_ net.Listener, url string, err error) {
	var config *tls.Config
	scheme, here := "https", address{Version: addressVersion, OwnBroker: g.broker.Load() != nil}
	switch {
	case security.Cert+security.Key != "":
		pair, err := tls.LoadX509KeyPair(security.Cert, security.Key)
		if err != nil {
			return nil, "", core.Invalidf("the pages' certificate and key: %w", err)
		}
		config, here.Pin = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}, enrol.PinOf(pair.Leaf)
	case security.encrypts(listen):
		if err := g.certify(listen, security); err != nil {
			return nil, "", err
		}
		config, here.Pin = g.authority.TLS(), enrol.PinOf(g.authority.Root())
	default:
		scheme, security.Names = "http", nil
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, "", fmt.Errorf("listening for the pages: %w", err)
	}
	const mostURLs = 6
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	hosts := security.hosts(listen)
	for _, host := range hosts[:min(len(hosts), mostURLs)] {
		here.URLs = append(here.URLs, scheme+"://"+net.JoinHostPort(host, port))
	}
	if err := renameio.WriteFile(filepath.Join(g.dir, addressFile), wire.Encode(here), 0o600); err != nil {
		_ = listener.Close()
		return nil, "", err
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	return listener, here.URLs[0], nil
}

func (g *Guard) address() (here address, err error) {
	text, err := os.ReadFile(filepath.Join(g.dir, addressFile))
	if err != nil || json.Unmarshal(text, &here) != nil || here.Version != addressVersion || len(here.URLs) == 0 {
		return here, core.Invalidf("the hub's address is not known from %s; start `andon hub` on that folder first", g.dir)
	}
	return here, nil
}

// URL is that of the pages when the hub last started.
func (g *Guard) URL() (string, error) {
	here, err := g.address()
	if err != nil {
		return "", err
	}
	return here.URLs[0], nil
}
