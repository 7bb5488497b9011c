package access

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"andon/hub/store"
	"andon/internal/core"
)

// The limits of a password. bcrypt reads no further.
const (
	MinPassword      = 10 // characters
	maxPasswordBytes = 72
)

// ErrWrongPassword does not say which of the two is wrong.
var ErrWrongPassword = errors.New("the name or the password is wrong")

// decoy is checked for an unknown name, which would otherwise be refused tellingly fast.
var decoy = sync.OnceValue(func() string {
	hash, _ := bcrypt.GenerateFromPassword(nil, bcrypt.DefaultCost)
	return string(hash)
})

func hashPassword(password string) (string, error) {
	if utf8.RuneCountInString(password) < MinPassword || len(password) > maxPasswordBytes {
		return "", core.Invalidf("a password needs at least %d characters, and at most %d bytes; a few unrelated words make a good one", MinPassword, maxPasswordBytes)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	return string(hash), err
}

func (g *Guard) checkPassword(r *http.Request, name, password string) (store.Account, error) {
	succeeded, err := g.throttle.try(keyOf(name), r.RemoteAddr)
	if err != nil {
		return store.Account{}, err
	}
	account, err := g.store.Account(r.Context(), keyOf(name))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.Account{}, err
	}
	hash := account.Password
	if hash == "" {
		hash = decoy()
	}
	select {
	case g.hashing <- struct{}{}:
		defer func() { <-g.hashing }()
	case <-r.Context().Done():
		return store.Account{}, r.Context().Err()
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil || account.Password == "" {
		// Only a known name is logged: people type their password into that field.
		slog.Warn("a wrong password", "name", account.Name, "from", r.RemoteAddr)
		return store.Account{}, ErrWrongPassword
	}
	succeeded()
	return account, nil
}

// SignIn starts a session.
func (g *Guard) SignIn(w http.ResponseWriter, r *http.Request, name, password string) (Person, error) {
	account, err := g.checkPassword(r, name, password)
	if err != nil {
		return Person{}, err
	}
	return Person{account.Name, Role(account.Role)}, g.startSession(w, r, account.Key)
}

// SignOut ends the request's session.
func (g *Guard) SignOut(w http.ResponseWriter, r *http.Request) error {
	http.SetCookie(w, cookie(r, "", -1))
	_, err := g.store.DeleteSecret(r.Context(), hashOf(sessionOf(r)))
	return err
}

// ChangePassword is for the person who is signed in. It ends their other sessions.
func (g *Guard) ChangePassword(w http.ResponseWriter, r *http.Request, old, password string) error {
	hash, err := hashPassword(password)
	if err != nil {
		return err
	}
	account, err := g.checkPassword(r, PersonOf(r.Context()).Name, old)
	if errors.Is(err, ErrWrongPassword) {
		return core.Invalidf("the present password is wrong")
	} else if err != nil {
		return err
	}
	if err := g.setPassword(r.Context(), account.Key, hash); err != nil {
		return err
	}
	return g.startSession(w, r, account.Key)
}

func (g *Guard) setPassword(ctx context.Context, key, hash string) error {
	if err := g.store.SetPassword(ctx, key, hash); err != nil {
		return err
	}
	return g.withdraw(ctx, key, sessionKind, linkKind)
}

func (g *Guard) startSession(w http.ResponseWriter, r *http.Request, key string) error {
	text, err := g.issue(r.Context(), store.Secret{Kind: sessionKind, Owner: key}, SessionLife)
	if err == nil {
		http.SetCookie(w, cookie(r, text, int(SessionLife.Seconds())))
	}
	return err
}

// cookieName holds the port, since browsers share a host's cookies among its ports, and two hubs on
// one machine would sign each other's people out.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "andon_hub" + port
}

func cookie(r *http.Request, value string, seconds int) *http.Cookie {
	return &http.Cookie{Name: cookieName(r), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode}
}

func sessionOf(r *http.Request) string {
	if c, err := r.Cookie(cookieName(r)); err == nil {
		return c.Value
	}
	return ""
}
