// Package mqtt is one connection to a broker, made with paho. It never reconnects by itself: when
// paho does, it completes pending publishes that no broker has acknowledged.
package mqtt

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"

	"andon/internal/core"
	"andon/internal/loopback"
)

// Broker says where a broker is and how to sign in.
type Broker struct {
	URL                string // mqtt://HOST[:1883] or mqtts://HOST[:8883]
	Username, Password string
	CA                 string // a PEM file to trust instead of the system's authorities
	Cert, Key          string // PEM files, for mutual TLS
	Insecure           bool   // allows mqtt:// off loopback
}

// Validate checks all that can be checked without reading a file. Its errors never repeat the URL,
// which may hold a password by mistake.
func (b Broker) Validate() error {
	_, _, err := b.address()
	return err
}

func (b Broker) address() (hostPort string, encrypted bool, err error) {
	parsed, err := url.Parse(b.URL)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "mqtt" && parsed.Scheme != "mqtts" || len(parsed.Path) > 1 || parsed.RawQuery != "" || parsed.Fragment != "" {
		return "", false, errors.New("the broker's url must look like mqtt://127.0.0.1:1883 or mqtts://broker.example:8883")
	}
	encrypted, port := parsed.Scheme == "mqtts", parsed.Port()
	switch {
	case parsed.User != nil:
		err = errors.New("give the username and password in their own settings, not in the broker's url")
	case !encrypted && !b.Insecure && !loopback.Is(parsed.Hostname()):
		err = errors.New("mqtt:// would send images and passwords over the network in the clear; use mqtts://, or say `insecure: true`")
	case !encrypted && b.CA+b.Cert+b.Key != "":
		err = errors.New("ca, cert and key need a url that starts with mqtts://")
	case (b.Cert == "") != (b.Key == ""):
		err = errors.New("mutual TLS needs both cert and key")
	case port == "" && encrypted:
		port = "8883"
	case port == "":
		port = "1883"
	}
	return net.JoinHostPort(parsed.Hostname(), port), encrypted, err
}

// dial reads the certificates anew each time, so a renewed one needs no restart.
func (b Broker) dial(ctx context.Context) (net.Conn, error) {
	address, encrypted, err := b.address()
	if err != nil {
		return nil, core.Invalid(err)
	}
	if !encrypted {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	config, err := b.TLS()
	if err != nil {
		return nil, err
	}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		err = fmt.Errorf("%w; set ca to the certificate of the authority that signed the broker's", err)
	}
	return conn, err
}

// TLS loads the certificate files.
func (b Broker) TLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if b.CA != "" {
		pem, err := os.ReadFile(b.CA)
		if err != nil {
			return nil, core.Invalidf("the broker's ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, core.Invalidf("the broker's ca: %s holds no PEM certificate", b.CA)
		}
	}
	if b.Cert != "" {
		pair, err := tls.LoadX509KeyPair(b.Cert, b.Key)
		if err != nil {
			return nil, core.Invalidf("the cert and key for the broker: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
