package access

import (
	"context"
	"errors"
	"net/http"

	"andon/hub/store"
	"andon/internal/core"
)

// WelcomePath is the page on which a link's holder chooses a password. Its query is key=SECRET.
const WelcomePath = "/welcome"

var errDeadLink = core.Invalidf("this link was used, replaced, or is over three days old; ask an engineer for a new one, or run `andon hub people reset NAME` on the hub's machine")

// NewLink returns the path of a one-time link for a lost password. It replaces the person's earlier
// link. Their password holds until the link is used.
func (g *Guard) NewLink(ctx context.Context, name string) (string, error) {
	account, err := g.account(ctx, name)
	if err != nil {
		return "", err
	}
	link, err := g.link(ctx, account.Key)
	return link, note(ctx, err, "a link for a password was made", "name", account.Name)
}

// FirstLink returns the path of a link whose holder becomes the first engineer, or "" if there is one.
func (g *Guard) FirstLink(ctx context.Context) (string, error) {
	if has, err := g.hasEngineer(ctx, ""); has || err != nil {
		return "", err
	}
	return g.link(ctx, "")
}

func (g *Guard) link(ctx context.Context, owner string) (string, error) {
	if err := g.withdraw(ctx, owner, linkKind); err != nil {
		return "", err
	}
	key, err := g.issue(ctx, store.Secret{Kind: linkKind, Owner: owner}, OneTimeLife)
	return WelcomePath + "?key=" + key, err
}

// Invited says whose a link is, and leaves it unspent. The first engineer has no name yet.
func (g *Guard) Invited(ctx context.Context, key string) (Person, error) {
	secret, err := g.find(ctx, linkKind, key)
	if errors.Is(err, errNoSuchSecret) {
		return Person{}, errDeadLink
	} else if err != nil {
		return Person{}, err
	}
	if secret.Owner != "" {
		account, err := g.account(ctx, secret.Owner)
		return Person{account.Name, Role(account.Role)}, err
	}
	has, err := g.hasEngineer(ctx, "")
	if has {
		err = errDeadLink
	}
	return Person{Role: Engineer}, err
}

// Welcome spends a link, sets the password and starts a session. Only the first engineer gives a name.
func (g *Guard) Welcome(w http.ResponseWriter, r *http.Request, key, name, password string) (Person, error) {
	ctx := r.Context()
	_, release, err := g.store.Hold(ctx, store.ChangingAccess)
	if err != nil {
		return Person{}, err
	}
	defer release()
	person, err := g.Invited(ctx, key)
	if err != nil {
		return Person{}, err
	}
	hash, err := hashPassword(password)
	if err != nil {
		return Person{}, err
	}
	if person.Name == "" {
		person.Name = tidy(name)
		if err := g.addAccount(ctx, person); err != nil {
			return Person{}, err
		}
	}
	if err := g.spend(ctx, key); err != nil {
		return Person{}, err
	}
	if err := g.setPassword(ctx, keyOf(person.Name), hash); err != nil {
		return Person{}, err
	}
	return person, g.startSession(w, r, keyOf(person.Name))
}
