package certs

import (
	"net"
	"os"
)

// HostsOf lists the names and addresses by which others may reach a listener, the likeliest first.
// For one on every address they are the machine's own, and loopback last.
func HostsOf(listen string) []string {
	host, _, _ := net.SplitHostPort(listen)
	if host != "" && !net.ParseIP(host).IsUnspecified() {
		return []string{host}
	}
	var hosts, ipv6 []string
	if name, err := os.Hostname(); err == nil {
		hosts = append(hosts, name)
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && network.IP.To4() != nil {
			hosts = append(hosts, network.IP.String())
		} else if ok && network.IP.IsGlobalUnicast() {
			ipv6 = append(ipv6, network.IP.String())
		}
	}
	return append(append(hosts, ipv6...), "127.0.0.1")
}
