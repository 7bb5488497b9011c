package main

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	names := []string{""}
	for _, node := range newParser(t.Context()).Model.Leaves(true) {
		names = append(names, commandName(node))
		assert.NotEmpty(t, examples[commandName(node)], "add an example of %q to help_examples.go", commandName(node))
	}
	assert.Subset(t, names, slices.Collect(maps.Keys(examples)), "an example is of a command that is gone")
}

func TestEveryExampleParsesAsItsCommand(t *testing.T) {
	for name, list := range examples {
		for _, e := range list {
			words, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+e.line).Output()
			require.NoError(t, err, e.line)
			parsed, err := newParser(t.Context()).Parse(strings.Split(strings.TrimSpace(string(words)), "\n"))
			if assert.NoError(t, err, e.line) && name != "" {
				assert.Equal(t, name, commandName(parsed.Selected()), e.line)
			}
		}
	}
}
