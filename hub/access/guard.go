package access

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"andon/hub/access/certs"
	"andon/hub/broker"
	"andon/hub/store"
)

// Guard stands before the hub's pages, its API and its broker.
type Guard struct {
	// Refuse answers a request that is turned away. Its error is one of those below, or the store's.
	Refuse func(http.ResponseWriter, *http.Request, error)

	store     *store.Store
	dir       string
	authority *certs.Authority
	broker    atomic.Pointer[broker.Broker]
	throttle  throttle
	// hashing has room for one password at a time, so that a flood of sign-ins cannot starve the rest.
	hashing chan struct{}
}

// New returns the guard of the hub whose data folder is dir.
func New(s *store.Store, dir string) *Guard {
	return &Guard{store: s, dir: dir, hashing: make(chan struct{}, 1)}
}

// The reasons for a refusal.
var (
	ErrSignIn    = errors.New("sign in first; a script sends an API token, as `Authorization: Bearer TOKEN`")
	ErrForbidden = errors.New("only an engineer may do that")
)

// Require lets a request through only for a person whose role covers the given one.
func (g *Guard) Require(role Role, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		person, err := g.identify(r)
		if err != nil {
			g.Refuse(w, r, err)
			return
		}
		if r = r.WithContext(WithPerson(r.Context(), person)); !person.Role.Covers(role) {
			g.Refuse(w, r, ErrForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// note logs a change of who may do what, unless it failed with err, which it returns.
func note(ctx context.Context, err error, what string, details ...any) error {
	if by := PersonOf(ctx).Name; by != "" {
		details = append(details, "by", by)
	}
	if err == nil {
		slog.Info(what, details...)
	}
	return err
}

func (g *Guard) identify(r *http.Request) (Person, error) {
	kind, text := sessionKind, sessionOf(r)
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		kind, text = apiKind, strings.TrimSpace(token)
	}
	person, err := g.holder(r.Context(), kind, text)
	if errors.Is(err, errNoSuchSecret) {
		err = ErrSignIn
	}
	return person, err
}

// holder reads the role anew each time, so that a change of it holds at once.
func (g *Guard) holder(ctx context.Context, kind store.SecretKind, text string) (Person, error) {
	secret, err := g.find(ctx, kind, text)
	if err != nil {
		return Person{}, err
	}
	account, err := g.store.Account(ctx, secret.Owner)
	if errors.Is(err, store.ErrNotFound) {
		err = errNoSuchSecret
	}
	return Person{account.Name, Role(account.Role)}, err
}
