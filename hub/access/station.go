package access

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"andon/agent/wire"
	"andon/hub/access/enrol"
	"andon/hub/broker"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/loopback"
)

// Enrolment is a station's standing with the embedded broker.
type Enrolment struct {
	Station string    `json:"station"`
	Joined  time.Time `json:"joined"`
	From    string    `json:"from"` // the address that it joined from
	By      string    `json:"by"`   // who made its token; empty for the command line
	Revoked time.Time `json:"revoked,omitzero"`
}

// Enrolments lists the stations that ever joined, by name.
func (g *Guard) Enrolments(ctx context.Context) ([]Enrolment, error) {
	secrets, err := g.store.Secrets(ctx, stationKind, "")
	enrolments := []Enrolment{}
	for _, s := range secrets {
		enrolments = append(enrolments, Enrolment{s.Owner, s.Made.Time, s.Note, s.Maker, s.Revoked.Time})
	}
	return enrolments, err
}

// Join spends a join token. The station's earlier password, if it had one, ends with that.
func (g *Guard) Join(r *http.Request, request enrol.Request) (grant enrol.Grant, err error) {
	_, release, err := g.store.Hold(r.Context(), store.ChangingAccess)
	if err != nil {
		return grant, err
	}
	defer release()
	token, err := g.find(r.Context(), joinKind, request.Secret)
	if errors.Is(err, errNoSuchSecret) {
		return grant, core.Invalidf("the token was used, withdrawn, or is over three days old; get a new one")
	} else if err != nil {
		return grant, err
	}
	// Once begun, it must not stop halfway because the station hung up.
	ctx := WithPerson(context.WithoutCancel(r.Context()), Person{Name: token.Maker})
	if err := g.mayEnrol(ctx, token, request.Station); err != nil {
		return grant, err
	}
	if grant, err = g.wayIn(r); err != nil {
		return grant, err
	}
	if err := g.spend(ctx, request.Secret); err != nil {
		return grant, err
	}
	if err := g.withdraw(ctx, request.Station, stationKind); err != nil {
		return grant, err
	}
	from, _, _ := net.SplitHostPort(r.RemoteAddr)
	grant.Password, err = g.issue(ctx, store.Secret{Kind: stationKind, Owner: request.Station, Note: from}, 0)
	return grant, note(ctx, err, "a station joined", "station", request.Station, "from", from)
}

func validateStation(name string) error {
	if name == broker.HubName {
		return core.Invalidf("the name %s is the hub's own; give the station another", name)
	}
	return core.Invalid(wire.ValidateName("the station's name", name))
}

// mayEnrol keeps a copied config, or a stray token, from taking the place of a station that exists.
func (g *Guard) mayEnrol(ctx context.Context, token store.Secret, station string) error {
	if err := validateStation(station); err != nil || token.Owner == station {
		return err
	}
	if token.Owner != "" {
		return core.Invalidf("the token is for the station %s, and the config names %s", token.Owner, station)
	}
	earlier, err := g.store.Secrets(ctx, stationKind, station)
	if len(earlier) > 0 {
		return core.Invalidf("a station named %s has joined before; give this one another name, or to replace that one, get a token for that name", station)
	}
	return err
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,252}$`)

func isHost(name string) bool { return net.ParseIP(name) != nil || hostName.MatchString(name) }

// wayIn gives the broker the name by which the station has just reached the pages, and makes the
// certificate valid for it.
func (g *Guard) wayIn(r *http.Request) (enrol.Grant, error) {
	embedded := g.broker.Load()
	if embedded == nil {
		return enrol.Grant{}, errForeignBroker
	}
	host, listening := (&url.URL{Host: r.Host}).Hostname(), embedded.Address()
	from, _, _ := net.SplitHostPort(r.RemoteAddr)
	reached, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	switch {
	case listening.IP.IsLoopback() && !loopback.Is(from):
		return enrol.Grant{}, core.Invalidf("its broker listens on loopback only; start the hub with --mqtt 0.0.0.0:8883, and try this token again")
	case !isHost(host):
		return enrol.Grant{}, core.Invalidf("%.100q is not a host's name or address", host)
	case embedded.Own().CA == "":
		return enrol.Grant{Broker: embedded.URL()}, nil
	case !listening.IP.IsUnspecified() && !listening.IP.Equal(reached.IP):
		host = listening.IP.String()
	}
	return enrol.Grant{Broker: "mqtts://" + net.JoinHostPort(host, strconv.Itoa(listening.Port)), CA: string(g.authority.PEM())}, g.authority.Cover(host)
}

// RevokeStation ends a station's password, its connection, and any join token made for its name.
// Its records stay.
func (g *Guard) RevokeStation(ctx context.Context, station string) error {
	if err := validateStation(station); err != nil {
		return err
	}
	_, release, err := g.store.Hold(ctx, store.ChangingAccess)
	if err != nil {
		return err
	}
	defer release()
	secrets, err := g.store.Secrets(ctx, stationKind, station)
	if err != nil {
		return err
	} else if len(secrets) == 0 {
		return core.Invalidf("no station named %s has joined", station)
	}
	for _, secret := range secrets {
		if err := g.store.RevokeSecret(ctx, secret.Hash, store.At(time.Now())); err != nil {
			return err
		}
		g.cut(secret.Hash)
	}
	return note(ctx, g.withdraw(ctx, station, joinKind), "a station was revoked", "station", station)
}

// brokerSignIn takes a station's name and password, or any username with an engineer's API token.
func (g *Guard) brokerSignIn(username, password string) (broker.Login, error) {
	ctx, login := context.Background(), broker.Login{ID: idOf(hashOf(password))}
	if strings.HasPrefix(password, prefixOf(apiKind)) {
		person, err := g.holder(ctx, apiKind, password)
		if err == nil && person.Role != Engineer {
			err = ErrForbidden
		}
		return login, err
	}
	secret, err := g.find(ctx, stationKind, password)
	if login.Station = secret.Owner; err == nil && username != secret.Owner {
		err = errors.New("the password is that of the station " + secret.Owner + ", and the username is another")
	}
	return login, err
}
