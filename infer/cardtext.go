package infer

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxCardBytes   = 16 << 20 // room for reference images
	maxCardNesting = 16
)

// plainText drops a byte order mark, and turns the UTF-16 that Windows tools write into UTF-8.
func plainText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

// checkYAML refuses what the YAML library would drop in silence, or spend unbounded time on.
func checkYAML(text []byte) error {
	if len(text) > maxCardBytes {
		return fmt.Errorf("it is larger than the limit of %d MB", maxCardBytes>>20)
	}
	var depth int
	var begun, ended bool
	for _, t := range lexer.Tokenize(string(text)) {
		switch t.Type {
		case token.CommentType:
			continue
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = begun
			continue
		case token.MappingKeyType:
			return fmt.Errorf("line %d: fill in the ?", t.Position.Line)
		case token.SequenceEntryType:
			if t.Position.Column > 8*maxCardNesting {
				return errors.New("its lists are nested too deeply")
			}
		case token.AliasType, token.TagType:
			return fmt.Errorf("line %d: write the value out, without a YAML alias or tag", t.Position.Line)
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if begun = true; ended {
			return fmt.Errorf("line %d: a second YAML document begins: remove the --- above it", t.Position.Line)
		}
		if depth > maxCardNesting {
			return errors.New("its brackets are nested too deeply")
		}
	}
	return nil
}

// emptyKey finds a key with nothing after it, which decoding would treat as if it were not there.
func emptyKey(content any) string {
	entries, _ := content.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if entries[key] == nil {
			return key
		}
		if inner := emptyKey(entries[key]); inner != "" {
			return key + "." + inner
		}
	}
	return ""
}
