package main

import (
	"context"
	"fmt"

	"andon/hub/access"
)

type hubPeopleCommand struct {
	List  hubPeopleListCommand  `cmd:"" default:"withargs" help:"List the people who may sign in."`
	Add   hubPeopleAddCommand   `cmd:"" help:"Add a person, and print the link by which they choose a password."`
	Reset hubPeopleResetCommand `cmd:"" help:"Print a link by which a person replaces a lost password."`
}

// withGuard runs one request on a hub's store, running or not, and prints the result.
func withGuard[Result any](ctx context.Context, place hubPlace, asJSON bool, request func(*access.Guard) (Result, error), print func(Result)) error {
	kept, err := place.open(ctx)
	if err != nil {
		return err
	}
	defer kept.Close()
	result, err := request(access.New(kept, place.Data))
	if err != nil {
		return err
	} else if asJSON {
		return printJSON(result)
	}
	print(result)
	return nil
}

type hubPeopleListCommand struct {
	JSON bool `help:"Print JSON."`
}

func (c hubPeopleListCommand) Run(ctx context.Context, parent *hubCommand) error {
	return withGuard(ctx, parent.hubPlace, c.JSON, func(g *access.Guard) ([]access.Member, error) { return g.People(ctx) }, func(people []access.Member) {
		if len(people) == 0 {
			fmt.Println("Nobody yet. Add the first with: andon hub people add NAME --role engineer")
		}
		for _, p := range people {
			if fmt.Printf("%s  %s", p.Role, p.Name); !p.HasPassword {
				fmt.Print("  (no password yet)")
			}
			fmt.Println()
		}
	})
}

type hubPeopleResetCommand struct {
	Name string `arg:"" help:"The person's name."`
	JSON bool   `help:"Print JSON."`
}

func (c hubPeopleResetCommand) Run(ctx context.Context, parent *hubCommand) error {
	return c.printLink(ctx, parent.hubPlace, func(g *access.Guard) (string, error) { return g.NewLink(ctx, c.Name) })
}

func (c hubPeopleResetCommand) printLink(ctx context.Context, place hubPlace, link func(*access.Guard) (string, error)) error {
	type result struct {
		Link string `json:"link"`
	}
	return withGuard(ctx, place, c.JSON, func(g *access.Guard) (result, error) {
		url, err := g.URL()
		if err != nil {
			return result{}, err
		}
		path, err := link(g)
		return result{url + path}, err
	}, func(r result) {
		fmt.Printf("With this link, %s chooses a password. It works once, for three days:\n\n  %s\n", c.Name, r.Link)
	})
}

type hubPeopleAddCommand struct {
	hubPeopleResetCommand
	Role access.Role `default:"reviewer" enum:"reviewer,engineer" help:"reviewer or engineer."`
}

func (c hubPeopleAddCommand) Run(ctx context.Context, parent *hubCommand) error {
	return c.printLink(ctx, parent.hubPlace, func(g *access.Guard) (string, error) {
		return g.AddPerson(ctx, access.Person{Name: c.Name, Role: c.Role})
	})
}

type hubTokenCommand struct {
	Station string `arg:"" optional:"" help:"The one station that it is for. It is needed to replace a station that has joined before."`
	JSON    bool   `help:"Print JSON."`
}

func (c hubTokenCommand) Run(ctx context.Context, parent *hubCommand) error {
	return withGuard(ctx, parent.hubPlace, c.JSON, func(g *access.Guard) (access.JoinToken, error) { return g.NewJoinToken(ctx, c.Station) }, func(t access.JoinToken) {
		fmt.Printf("Run this beside the station's config. It works once, for three days:\n\n  andon join %s\n", t.Token)
	})
}
