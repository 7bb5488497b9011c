package access

import (
	"context"
	"time"

	"andon/hub/access/enrol"
	"andon/hub/store"
	"andon/internal/core"
)

// JoinToken enrols one station.
type JoinToken struct {
	ID string `json:"id"`
	// Station is empty if the token is for any name that has not joined before.
	Station string    `json:"station,omitempty"`
	By      string    `json:"by"`
	Expires time.Time `json:"expires"`
	Token   string    `json:"token,omitempty"` // only when it is new
}

var errForeignBroker = core.Invalidf("this hub uses an existing broker, so stations get their credentials from whoever runs that; put them in the mqtt section of the station's config")

// NewJoinToken makes one for the named station, or for any new one.
func (g *Guard) NewJoinToken(ctx context.Context, station string) (JoinToken, error) {
	if err := validateStation(station); err != nil && station != "" {
		return JoinToken{}, err
	}
	here, err := g.address()
	if err != nil {
		return JoinToken{}, err
	} else if !here.OwnBroker {
		return JoinToken{}, errForeignBroker
	}
	text, err := g.issue(ctx, store.Secret{Kind: joinKind, Owner: station}, OneTimeLife)
	token := enrol.Token{Secret: text, Pin: here.Pin, URLs: here.URLs}
	return JoinToken{idOf(hashOf(text)), station, PersonOf(ctx).Name, store.At(time.Now().Add(OneTimeLife)).Time, token.Encode()}, err
}

// FirstJoinToken is for the hub to print at its start. It is "" once a station has joined, and where
// none can.
func (g *Guard) FirstJoinToken(ctx context.Context) (string, error) {
	if joined, err := g.Enrolments(ctx); err != nil || len(joined) > 0 || g.broker.Load() == nil {
		return "", err
	}
	token, err := g.NewJoinToken(ctx, "")
	return token.Token, err
}

// JoinTokens lists those that can still be used.
func (g *Guard) JoinTokens(ctx context.Context) ([]JoinToken, error) {
	secrets, err := g.store.Secrets(ctx, joinKind, "")
	tokens := []JoinToken{}
	for _, s := range secrets {
		if live(s) {
			tokens = append(tokens, JoinToken{ID: idOf(s.Hash), Station: s.Owner, By: s.Maker, Expires: s.Expires.Time})
		}
	}
	return tokens, err
}

// WithdrawJoinToken takes one of JoinTokens.
func (g *Guard) WithdrawJoinToken(ctx context.Context, id string) error {
	secrets, err := g.store.Secrets(ctx, joinKind, "")
	if err != nil {
		return err
	}
	return g.deleteByID(ctx, secrets, id)
}
