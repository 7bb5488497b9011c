// Package loopback tells addresses of this machine from those on a network, which need TLS and a sign-in.
package loopback

import (
	"net/netip"
	"strings"
)

// Is reports whether a host name or address, without a port, can only mean this machine.
func Is(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}
