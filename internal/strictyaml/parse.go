package strictyaml

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	maxNesting = 32
	// The parser's time grows with the square of the keys in one indented block: seconds for so many.
	maxKeys = 20_000
)

func (f Format) parse(text string) (ast.Node, error) {
	tokens := lexer.Tokenize(text)
	if err := f.screen(tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, err
	}
	documents := slices.DeleteFunc(parsed.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType || d.Body.Type() == ast.NullType
	})
	switch len(documents) {
	case 0:
		return nil, ErrEmpty
	case 1:
		return documents[0].Body, f.refuseBlanks(documents[0].Body)
	default:
		return nil, Fault(documents[1].Body, errors.New("a second YAML document starts here, and would be ignored; remove the --- line above"))
	}
}

// screen refuses what the parser would spend unbounded time on, and keeps numbers as they were typed.
func (f Format) screen(tokens token.Tokens) error {
	depth, open := 0, blocks{}
	for _, t := range tokens {
		var err error
		switch t.Type {
		case token.IntegerType, token.OctetIntegerType, token.HexIntegerType, token.BinaryIntegerType, token.FloatType:
			// Read as numbers first, the SKUs 007 and 1.10 would become 7 and 1.1. A field that is a
			// number still parses the text.
			t.Type = token.StringType
		case token.SequenceStartType, token.MappingStartType:
			if depth++; depth > maxNesting {
				err = fmt.Errorf("brackets are nested more than %d deep", maxNesting)
			}
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType:
			if t.Position.Column > 4*maxNesting {
				err = errors.New("lists are nested too deeply")
			}
			open.leave(t.Position.Column)
		case token.MappingValueType:
			if depth == 0 && t.Prev != nil && open.add(t.Prev.Position.Column) > maxKeys {
				err = fmt.Errorf("more than %d keys are indented under one; write them between { and }, with commas", maxKeys)
			}
		case token.MappingKeyType:
			err = errors.New("fill in the ?")
		case token.AliasType, token.TagType:
			if f.Literal {
				err = errors.New("write the value out, without a YAML alias or tag")
			}
		}
		if err != nil {
			return fault{err, t.Position.Line}
		}
	}
	return nil
}

// blocks counts the keys of each indented block that is still open, the outermost first.
type blocks []struct{ column, keys int }

func (b *blocks) leave(column int) {
	for len(*b) > 0 && (*b)[len(*b)-1].column > column {
		*b = (*b)[:len(*b)-1]
	}
}

func (b *blocks) add(column int) (keys int) {
	if b.leave(column); len(*b) == 0 || (*b)[len(*b)-1].column < column {
		*b = append(*b, blocks{{column: column}}...)
	}
	innermost := &(*b)[len(*b)-1]
	innermost.keys++
	return innermost.keys
}

func (f Format) refuseBlanks(root ast.Node) error {
	if !f.Literal {
		return nil
	}
	for _, blank := range blanks(root) {
		if key := blank.GetToken().Value; !slices.Contains(f.MayBeBlank, key) {
			advice := "give it one or remove it"
			if key != "" && key[0] >= '0' && key[0] <= '9' {
				advice = "within { }, a decimal comma needs quotes"
			}
			return noValue(blank, advice)
		}
	}
	return nil
}

// blanks lists the keys that have no value.
func blanks(root ast.Node) (keys []ast.Node) {
	for _, node := range ast.Filter(ast.MappingValueType, root) {
		if pair := node.(*ast.MappingValueNode); pair.Value.Type() == ast.NullType {
			keys = append(keys, pair.Key)
		}
	}
	return keys
}

func noValue(key ast.Node, advice string) error {
	return Fault(key, fmt.Errorf("`%.40s` has no value; %s", key.GetToken().Value, advice))
}

// RefuseBlanks refuses a key without a value, which decoding took for one that is not there. The
// entries of the mapping called names are names, and need none.
//
// It comes after decoding, since a password in braces reads as such a key, and must not be quoted.
func (f *File) RefuseBlanks(names string) error {
	named := map[ast.Node]bool{}
	for _, node := range ast.Filter(ast.MappingValueType, f.root) {
		if pair := node.(*ast.MappingValueNode); pair.Key.GetToken().Value == names {
			value := pair.Value
			if anchor, is := value.(*ast.AnchorNode); is {
				value = anchor.Value
			}
			if mapping, is := value.(*ast.MappingNode); is {
				for _, entry := range mapping.Values {
					named[entry.Key] = true
				}
			}
		}
	}
	for _, blank := range blanks(f.root) {
		if !named[blank] {
			return f.explain(noValue(blank, "give it one or remove it; a section with all its defaults is {}"), nil)
		}
	}
	return nil
}
