// Package access decides who may use the hub: people, their sessions and API tokens, and stations.
package access

import (
	"context"

	"andon/internal/core"
)

// Role is what a person may do.
type Role string

// The roles.
const (
	Reviewer Role = "reviewer" // looks and labels
	Engineer Role = "engineer" // may do everything
)

// Validate refuses anything but the two roles.
func (r Role) Validate() error {
	if r != Reviewer && r != Engineer {
		return core.Invalidf("the role %.40q is neither %s nor %s", string(r), Reviewer, Engineer)
	}
	return nil
}

// Covers reports whether r may do what needs the other role.
func (r Role) Covers(needed Role) bool { return r == Engineer || r == Reviewer && needed == Reviewer }

// Person is someone who has signed in, or in whose name a script acts.
type Person struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
}

type personKey struct{}

// PersonOf returns who made a request that passed Guard.Require, and otherwise the zero Person.
func PersonOf(ctx context.Context) Person {
	person, _ := ctx.Value(personKey{}).(Person)
	return person
}

// WithPerson is the context in which PersonOf returns person.
func WithPerson(ctx context.Context, person Person) context.Context {
	return context.WithValue(ctx, personKey{}, person)
}
