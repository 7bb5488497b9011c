// Package certs is the hub's own certificate authority. Stations trust the authority, so the hub can
// renew its certificate, or add a name to it, without their noticing.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"
)

const (
	day           = 24 * time.Hour
	authorityLife = 30 * 365 * day
	// Apple's systems refuse a server's certificate that spans more than 825 days.
	serverLife = 730 * day
	// slowClocks is how far behind a station's clock may be.
	slowClocks  = 90 * day
	renewBefore = 180 * day
)

// Authority holds the authority and the server's certificate, in a folder.
type Authority struct {
	dir  string
	root tls.Certificate

	mu     sync.Mutex
	server tls.Certificate
}

// Open makes what the folder lacks. The server's certificate is valid for loopback, for the given
// names and addresses, and for all that it ever had.
func Open(dir string, hosts ...string) (*Authority, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	a := &Authority{dir: dir}
	var err error
	if a.root, err = a.load("authority.key"); errors.Is(err, fs.ErrNotExist) {
		a.root, err = a.issue("authority.key", authorityLife, &x509.Certificate{
			Subject: pkix.Name{CommonName: "Andon hub " + rand.Text()[:8]},
			IsCA:    true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("the hub's certificate authority in %s: %w; restore it from a backup, since with a new one every station must join again", dir, err)
	}
	if err := renameio.WriteFile(a.File(), a.PEM(), 0o644); err != nil {
		return nil, err
	}
	// One that is missing or damaged is simply made again.
	if server, err := a.load("server.key"); err == nil && server.Leaf.CheckSignatureFrom(a.root.Leaf) == nil {
		a.server = server
	}
	return a, a.Cover(append([]string{"localhost", "127.0.0.1", "::1"}, hosts...)...)
}

// File is the authority's certificate, for clients to trust.
func (a *Authority) File() string { return filepath.Join(a.dir, "ca.crt") }

// PEM is the content of File.
func (a *Authority) PEM() []byte { return certificatePEM(a.root.Leaf.Raw) }

// Root is the authority's certificate.
func (a *Authority) Root() *x509.Certificate { return a.root.Leaf }

// Cover renews the server's certificate if it lacks one of the names or addresses, or nears its end.
func (a *Authority) Cover(hosts ...string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	wanted := &x509.Certificate{Subject: pkix.Name{CommonName: "Andon hub"}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	old := a.server.Leaf
	renew := old == nil || time.Until(old.NotAfter) < renewBefore || time.Now().Before(old.NotBefore)
	if old != nil {
		wanted.DNSNames, wanted.IPAddresses = slices.Clone(old.DNSNames), slices.Clone(old.IPAddresses)
	}
	for _, host := range hosts {
		if wanted.VerifyHostname(host) == nil {
			continue
		}
		renew = true
		if ip := net.ParseIP(host); ip != nil {
			wanted.IPAddresses = append(wanted.IPAddresses, ip)
		} else {
			wanted.DNSNames = append(wanted.DNSNames, host)
		}
	}
	if !renew {
		return nil
	}
	server, err := a.issue("server.key", serverLife, wanted)
	if err != nil {
		return fmt.Errorf("making the hub's certificate: %w", err)
	}
	a.server = server
	return nil
}

// TLS serves the server's certificate and the authority's, and renews the first when it is due.
func (a *Authority) TLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if err := a.Cover(); err != nil {
			slog.Error("the old certificate stays in use", "cause", err)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		return &tls.Certificate{Certificate: [][]byte{a.server.Leaf.Raw, a.root.Leaf.Raw}, PrivateKey: a.server.PrivateKey, Leaf: a.server.Leaf}, nil
	}}
}

func (a *Authority) load(name string) (tls.Certificate, error) {
	return tls.LoadX509KeyPair(filepath.Join(a.dir, name), filepath.Join(a.dir, name))
}

// issue keeps the key and its certificate in one file, so that a crash cannot part them.
func (a *Authority) issue(name string, life time.Duration, wanted *x509.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	wanted.NotBefore, wanted.NotAfter = time.Now().Add(-slowClocks), time.Now().Add(life)
	signer := a.root
	if wanted.IsCA {
		signer = tls.Certificate{Leaf: wanted, PrivateKey: key}
	}
	signed, signErr := x509.CreateCertificate(rand.Reader, wanted, signer.Leaf, &key.PublicKey, signer.PrivateKey)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(signErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	both := append(certificatePEM(signed), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	if err := renameio.WriteFile(filepath.Join(a.dir, name), both, 0o600); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(both, both)
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
