// Package enrol is how a station joins a hub: the token, the one exchange, and what the station
// then writes down.
package enrol

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"net/url"
	"strings"

	"andon/internal/core"
	"andon/internal/loopback"
)

// Token is all that a station needs to find a hub, be sure of it, and be let in once.
type Token struct {
	Secret string
	// Pin is the PinOf a certificate that the hub's pages present. Without TLS it is empty.
	Pin string
	// URLs are tried in turn.
	URLs []string
}

// PinOf is a certificate's SHA-256.
func PinOf(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}

const tokenPrefix = "andon1_"

func checksum(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }

// Encode returns one word that needs no quotes in a shell.
func (t Token) Encode() string {
	body := base64.RawURLEncoding.EncodeToString([]byte(strings.Join(append([]string{t.Secret, t.Pin}, t.URLs...), " ")))
	return tokenPrefix + body + checksum(body)
}

// ParseToken reads what Encode wrote, also if it was wrapped over several lines.
func ParseToken(text string) (Token, error) {
	body, ok := strings.CutPrefix(strings.Join(strings.Fields(text), ""), tokenPrefix)
	if !ok {
		return Token{}, core.Invalidf("that is no join token, which starts with %s; get one on the hub's page Enrolment", tokenPrefix)
	}
	cut := max(len(body)-len(checksum("")), 0)
	decoded, err := base64.RawURLEncoding.DecodeString(body[:cut])
	fields := strings.Split(string(decoded), " ")
	if err != nil || checksum(body[:cut]) != body[cut:] || len(fields) < 3 {
		return Token{}, core.Invalidf("the token is cut short or mistyped; copy it again, whole")
	}
	return Token{fields[0], fields[1], fields[2:]}, nil
}

// endpoint refuses an address at which the secret would go to someone unchecked.
func (t Token) endpoint(hub string) (*url.URL, error) {
	parsed, err := url.Parse(hub)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, core.Invalidf("the hub's address %.100q must look like https://hub.example:8480", hub)
	case t.Pin != "" && parsed.Scheme == "http":
		return nil, core.Invalidf("this hub uses TLS, so its address must start with https://")
	case t.Pin == "" && (parsed.Scheme == "https" || !loopback.Is(parsed.Hostname())):
		return nil, core.Invalidf("this token is from a hub that listens on loopback only; start the hub with --listen on an address of the network, and get a new token")
	}
	return parsed.JoinPath(Path), nil
}
