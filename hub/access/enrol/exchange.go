package enrol

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/internal/core"
)

// Path is where a hub takes a Request.
const Path = "/api/v1/join"

// Request spends a token.
type Request struct {
	Secret  string `json:"secret"`
	Station string `json:"station"`
}

// Grant is a station's way into the broker. Its username is its name.
type Grant struct {
	Broker   string `json:"broker"`
	Password string `json:"password"`
	CA       string `json:"ca,omitempty"` // PEM
}

// Redeem spends the token at the first of its addresses where the hub answers.
func (t Token) Redeem(ctx context.Context, station string) (Grant, error) {
	const reachWithin = 5 * time.Second
	client := &http.Client{
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: reachWithin}).DialContext, DisableKeepAlives: true,
			// The pin takes the place of the usual check.
			TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true, VerifyConnection: t.verify},
		},
	}
	var failures []error
	for _, hub := range t.URLs {
		endpoint, err := t.endpoint(hub)
		if err != nil {
			return Grant{}, err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), bytes.NewReader(wire.Encode(Request{t.Secret, station})))
		if err != nil {
			return Grant{}, err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err == nil {
			defer response.Body.Close()
			return readGrant(response)
		}
		failures = append(failures, err)
	}
	return Grant{}, fmt.Errorf("the hub could not be reached; if it has another name or address from here, give that with --hub\n%w", errors.Join(failures...))
}

// verify accepts the pinned certificate, or one that it signed. Anyone can present the pinned one
// behind their own, so finding it is not enough.
func (t Token) verify(state tls.ConnectionState) error {
	chain := state.PeerCertificates
	i := slices.IndexFunc(chain, func(c *x509.Certificate) bool { return PinOf(c) == t.Pin })
	if i < 0 {
		return errors.New("its certificate is not the one that the token names, so the token was not sent")
	}
	roots := x509.NewCertPool()
	roots.AddCert(chain[i])
	if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots}); err != nil {
		return fmt.Errorf("%w; check this machine's clock", err)
	}
	return nil
}

func readGrant(response *http.Response) (Grant, error) {
	var answer struct {
		Grant
		Error string `json:"error"`
	}
	err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer)
	switch {
	case response.StatusCode == http.StatusBadRequest && answer.Error != "":
		return Grant{}, core.Invalidf("the hub refused: %s", answer.Error)
	case err != nil || response.StatusCode != http.StatusOK || answer.Password == "":
		return Grant{}, fmt.Errorf("the hub gave no credentials: %s", cmp.Or(answer.Error, response.Status))
	}
	return answer.Grant, nil
}
