package access

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"andon/hub/store"
	"andon/internal/core"
)

// Member is a person in the list of all.
type Member struct {
	Person
	HasPassword bool `json:"has_password"` // false until they have followed their link
}

const maxName = 64

func tidy(name string) string { return strings.Join(strings.Fields(name), " ") }

// keyOf lets people type their name in any case.
func keyOf(name string) string { return strings.ToLower(tidy(name)) }

func validateText(what, text string) error {
	if text == "" || utf8.RuneCountInString(text) > maxName || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return core.Invalidf("%s must be from 1 to %d printable characters", what, maxName)
	}
	return nil
}

// People lists everyone, by name.
func (g *Guard) People(ctx context.Context) ([]Member, error) {
	accounts, err := g.store.Accounts(ctx)
	members := []Member{}
	for _, a := range accounts {
		members = append(members, Member{Person{a.Name, Role(a.Role)}, a.Password != ""})
	}
	return members, err
}

// AddPerson returns the path of the link by which they choose their password.
func (g *Guard) AddPerson(ctx context.Context, person Person) (link string, err error) {
	if err := g.addAccount(ctx, person); err != nil {
		return "", err
	}
	return g.NewLink(ctx, person.Name)
}

func (g *Guard) addAccount(ctx context.Context, person Person) error {
	if err := validateText("a name", tidy(person.Name)); err != nil {
		return err
	}
	if err := person.Role.Validate(); err != nil {
		return err
	}
	added, err := g.store.AddAccount(ctx, store.Account{Key: keyOf(person.Name), Name: tidy(person.Name), Role: string(person.Role)})
	if err == nil && !added {
		err = core.Invalidf("there is already someone named %q", tidy(person.Name))
	}
	return note(ctx, err, "a person was added", "name", person.Name, "role", person.Role)
}

func (g *Guard) account(ctx context.Context, name string) (store.Account, error) {
	account, err := g.store.Account(ctx, keyOf(name))
	if errors.Is(err, store.ErrNotFound) {
		err = core.Invalidf("there is nobody named %.80q", name)
	}
	return account, err
}

// hasEngineer reports whether one can sign in, other than the person named.
func (g *Guard) hasEngineer(ctx context.Context, besides string) (bool, error) {
	members, err := g.People(ctx)
	return slices.ContainsFunc(members, func(m Member) bool {
		return m.Role == Engineer && m.HasPassword && keyOf(m.Name) != keyOf(besides)
	}), err
}

// dispensable finds a person, unless the hub would be left without an engineer if they went.
func (g *Guard) dispensable(ctx context.Context, name string) (store.Account, error) {
	account, err := g.account(ctx, name)
	if err != nil {
		return account, err
	}
	another, err := g.hasEngineer(ctx, name)
	if err == nil && !another {
		err = core.Invalidf("%s is the only engineer who can sign in; make another first", account.Name)
	}
	return account, err
}

// SetRole holds at once, for the person's sessions and API tokens too.
func (g *Guard) SetRole(ctx context.Context, person Person) error {
	if err := person.Role.Validate(); err != nil {
		return err
	}
	_, release, err := g.store.Hold(ctx, store.ChangingAccess)
	if err != nil {
		return err
	}
	defer release()
	find := g.dispensable
	if person.Role == Engineer {
		find = g.account
	}
	account, err := find(ctx, person.Name)
	if err != nil {
		return err
	}
	if err := g.store.SetRole(ctx, account.Key, string(person.Role)); err != nil {
		return err
	}
	// Their tools must sign in to the broker again, under the new role.
	tokens, err := g.store.Secrets(ctx, apiKind, account.Key)
	for _, token := range tokens {
		g.cut(token.Hash)
	}
	return note(ctx, err, "a role was changed", "name", account.Name, "role", person.Role)
}

// RemovePerson also ends their sessions and API tokens. Their labels keep their name.
func (g *Guard) RemovePerson(ctx context.Context, name string) error {
	_, release, err := g.store.Hold(ctx, store.ChangingAccess)
	if err != nil {
		return err
	}
	defer release()
	account, err := g.dispensable(ctx, name)
	if err != nil {
		return err
	}
	if err := g.withdraw(ctx, account.Key, sessionKind, linkKind, apiKind); err != nil {
		return err
	}
	return note(ctx, g.store.DeleteAccount(ctx, account.Key), "a person was removed", "name", account.Name)
}
