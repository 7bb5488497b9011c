package access

import (
	"context"
	"slices"
	"time"

	"andon/hub/store"
	"andon/internal/core"
)

// APIToken lets a script act as the person who made it.
type APIToken struct {
	ID      string    `json:"id"`
	Purpose string    `json:"purpose"`
	Owner   string    `json:"owner"`
	Made    time.Time `json:"made"`
	Token   string    `json:"token,omitempty"` // only when it is new
}

// NewAPIToken makes one for the person in ctx.
func (g *Guard) NewAPIToken(ctx context.Context, purpose string) (APIToken, error) {
	owner, purpose := PersonOf(ctx).Name, tidy(purpose)
	if err := validateText("a token's purpose", purpose); err != nil {
		return APIToken{}, err
	}
	text, err := g.issue(ctx, store.Secret{Kind: apiKind, Owner: keyOf(owner), Note: purpose}, 0)
	return APIToken{idOf(hashOf(text)), purpose, owner, store.At(time.Now()).Time, text}, err
}

// APITokens lists those of the person in ctx, or for an engineer everyone's.
func (g *Guard) APITokens(ctx context.Context) ([]APIToken, error) {
	secrets, err := g.visibleTokens(ctx)
	tokens := []APIToken{}
	for _, s := range secrets {
		tokens = append(tokens, APIToken{ID: idOf(s.Hash), Purpose: s.Note, Owner: s.Maker, Made: s.Made.Time})
	}
	return tokens, err
}

// RevokeAPIToken takes one of APITokens, and also ends its connections to the broker.
func (g *Guard) RevokeAPIToken(ctx context.Context, id string) error {
	secrets, err := g.visibleTokens(ctx)
	if err != nil {
		return err
	}
	return g.deleteByID(ctx, secrets, id)
}

func (g *Guard) deleteByID(ctx context.Context, among []store.Secret, id string) error {
	for _, s := range among {
		if idOf(s.Hash) == id {
			defer g.cut(s.Hash)
			_, err := g.store.DeleteSecret(ctx, s.Hash)
			return err
		}
	}
	return core.Invalidf("there is no token with the id %.40q", id)
}

func (g *Guard) visibleTokens(ctx context.Context) ([]store.Secret, error) {
	all, err := g.store.Secrets(ctx, apiKind, "")
	person := PersonOf(ctx)
	return slices.DeleteFunc(all, func(s store.Secret) bool { return person.Role != Engineer && s.Owner != keyOf(person.Name) }), err
}
