package strictyaml

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goccy/go-yaml/lexer"
	"github.com/stretchr/testify/assert"
)

func TestOnlyOneIndentedBlockIsLimitedInItsKeys(t *testing.T) {
	screen := func(head, line string, lines int, tail string) error {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, line, i)
		}
		return Format{}.screen(lexer.Tokenize(head + text.String() + tail))
	}
	assert.NoError(t, screen("skus:\n", "  S%d:\n    a: 1\n", maxKeys, "next: 1\n"))
	assert.ErrorContains(t, screen("skus:\n", "  S%d:\n    a: 1\n", maxKeys+1, ""), "between { and }")
	assert.NoError(t, screen("skus: {\n", "  S%d: {a: 1},\n", maxKeys+1, "}"))
	assert.NoError(t, screen("when:\n", "  - sku: S%d\n", maxKeys+1, ""))
}
