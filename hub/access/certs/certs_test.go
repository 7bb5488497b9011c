package certs_test

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/access/certs"
)

func open(t *testing.T, dir string, hosts ...string) *certs.Authority {
	t.Helper()
	authority, err := certs.Open(dir, hosts...)
	require.NoError(t, err)
	return authority
}

func served(t *testing.T, authority *certs.Authority) *x509.Certificate {
	t.Helper()
	certificate, err := authority.TLS().GetCertificate(nil)
	require.NoError(t, err)
	return certificate.Leaf
}

func verify(certificate *x509.Certificate, trusted []byte, host string) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(trusted)
	_, err := certificate.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
	return err
}

func TestNamesAreAddedAndKept(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, "hub.example")
	assert.Error(t, verify(served(t, first), first.PEM(), "192.0.2.7"))
	require.NoError(t, first.Cover("192.0.2.7"))
	again := open(t, dir)
	assert.Equal(t, served(t, first).Raw, served(t, again).Raw, "a browser's exception is for one certificate")
	for _, host := range []string{"hub.example", "192.0.2.7", "localhost", "127.0.0.1"} {
		assert.NoError(t, verify(served(t, again), first.PEM(), host))
	}
	for _, name := range []string{"authority.key", "server.key"} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.EqualValues(t, 0o600, info.Mode())
	}
}

func TestAHubThatRunsForYearsStaysTrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority := open(t, t.TempDir(), "hub.example")
		for range 20 {
			time.Sleep(365 * 24 * time.Hour)
			require.NoError(t, verify(served(t, authority), authority.PEM(), "hub.example"))
		}
	})
}

func TestADamagedAuthorityIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	trusted := open(t, dir).PEM()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "server.key"), nil, 0o600))
	assert.NoError(t, verify(served(t, open(t, dir)), trusted, "localhost"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "authority.key"), nil, 0o600))
	_, err := certs.Open(dir)
	assert.ErrorContains(t, err, "restore it from a backup")
}
