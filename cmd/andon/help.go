package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

// printHelp adds the examples to kong's help.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	node := ctx.Selected()
	if node == nil {
		node, options.NoExpandSubcommands = ctx.Model.Node, true
	}
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	fmt.Fprint(ctx.Stdout, "\nExamples:")
	for _, e := range examplesOf(node) {
		fmt.Fprintf(ctx.Stdout, "\n  # %s\n  andon %s\n", e.purpose, e.line)
	}
	return nil
}

// examplesOf gives a group of commands the first example of each, and all of the one that it stands for.
func examplesOf(node *kong.Node) []example {
	found := examples[commandName(node)]
	if node.Type == kong.CommandNode {
		for _, child := range node.Children {
			own := examplesOf(child)
			if child != node.DefaultCmd {
				own = own[:min(len(own), 1)]
			}
			found = append(found, own...)
		}
	}
	return found
}

// commandName is what follows "andon", such as "model push".
func commandName(node *kong.Node) string {
	if node.Type != kong.CommandNode {
		return ""
	}
	return strings.TrimSpace(commandName(node.Parent) + " " + node.Name)
}

// spellOut turns what people try first, `andon`, `andon help run` and `andon --version`, into commands.
func spellOut(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version":
		return append([]string{"version"}, args[1:]...)
	}
	return args
}
