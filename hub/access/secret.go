package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"andon/hub/store"
)

// The kinds of secret. Each is 130 random bits, so a fast hash is enough to store it by. Its kind
// stands in its text too, where a person or a scanner can tell what has leaked.
const (
	sessionKind store.SecretKind = "session"
	apiKind     store.SecretKind = "api"
	linkKind    store.SecretKind = "link" // sets a password, once
	joinKind    store.SecretKind = "join" // enrols a station, once
	stationKind store.SecretKind = "station"
)

const (
	// SessionLife outlasts a long shift.
	SessionLife = 16 * time.Hour
	// OneTimeLife is that of a link or a join token.
	OneTimeLife = 72 * time.Hour
)

var errNoSuchSecret = errors.New("the secret is unknown, used up, expired or revoked")

func prefixOf(kind store.SecretKind) string { return "andon_" + string(kind) + "_" }

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// issue stores a new secret and returns its text, which nothing can tell again. A life of 0 has no end.
func (g *Guard) issue(ctx context.Context, secret store.Secret, life time.Duration) (string, error) {
	text := prefixOf(secret.Kind) + strings.ToLower(rand.Text())
	secret.Hash, secret.Maker, secret.Made = hashOf(text), PersonOf(ctx).Name, store.At(time.Now())
	if life > 0 {
		secret.Expires = store.At(secret.Made.Add(life))
	}
	return text, g.store.AddSecret(ctx, secret)
}

func (g *Guard) find(ctx context.Context, kind store.SecretKind, text string) (store.Secret, error) {
	secret, err := g.store.Secret(ctx, hashOf(text))
	if errors.Is(err, store.ErrNotFound) || err == nil && (secret.Kind != kind || !live(secret)) {
		err = errNoSuchSecret
	}
	return secret, err
}

func live(secret store.Secret) bool {
	return secret.Revoked.IsZero() && (secret.Expires.IsZero() || time.Now().Before(secret.Expires.Time))
}

// spend succeeds for only one of several callers.
func (g *Guard) spend(ctx context.Context, text string) error {
	deleted, err := g.store.DeleteSecret(ctx, hashOf(text))
	if err == nil && !deleted {
		err = errNoSuchSecret
	}
	return err
}

// withdraw deletes an owner's secrets of some kinds, and ends the connections that were made with them.
func (g *Guard) withdraw(ctx context.Context, owner string, kinds ...store.SecretKind) error {
	for _, kind := range kinds {
		hashes, err := g.store.DeleteSecrets(ctx, kind, owner)
		if err != nil {
			return err
		}
		g.cut(hashes...)
	}
	return nil
}

// idOf names a secret in lists and in the broker's log.
func idOf(hash string) string { return hash[:16] }

func (g *Guard) cut(hashes ...string) {
	if embedded := g.broker.Load(); embedded != nil {
		for _, hash := range hashes {
			embedded.Cut(idOf(hash))
		}
	}
}
