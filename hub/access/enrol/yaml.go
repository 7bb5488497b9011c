package enrol

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// setting is a key under `mqtt:`, and its value as YAML.
type setting struct{ key, value string }

// connectionKeys say how to reach a broker, so none of them may stay from an earlier one.
var connectionKeys = []string{"url", "username", "password", "ca", "cert", "key", "insecure", "client_id"}

var errCannotEdit = errors.New("its mqtt section cannot be changed safely; save it as UTF-8, with each top-level key at the start of a line and no anchors in that section")

// withConnection returns a config with the connection's settings replaced. It edits lines, since
// printing a parsed file again would move people's comments and spacing.
func withConnection(config string, settings []setting) (string, error) {
	const byteOrderMark = "\uFEFF"
	text, marked := strings.CutPrefix(config, byteOrderMark)
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n"
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return "", errCannotEdit
	}
	d := document{lines: slices.Collect(strings.Lines(text)), comments: map[int]string{}}
	for _, t := range lexer.Tokenize(text) {
		if t.Type == token.CommentType {
			d.comments[t.Position.Line-1] = "#" + t.Value
		}
	}
	edited := text + "\nmqtt:\n" + d.section(nil, 0, settings)
	for _, doc := range file.Docs {
		top := entriesOf(doc.Body)
		if i := slices.IndexFunc(top, func(e *ast.MappingValueNode) bool { return keyOf(e) == "mqtt" }); i >= 0 {
			start, end := lineOf(top[i]), d.endOf(top, i, len(d.lines))
			edited = strings.Join(d.lines[:start], "") + d.withComment("mqtt:", start) + d.section(top[i], end, settings) + strings.Join(d.lines[end:], "")
		}
	}
	if !onlyConnectionChanged(text, edited, settings) {
		return "", errCannotEdit
	}
	if strings.Contains(config, "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	if marked {
		edited = byteOrderMark + edited
	}
	return edited, nil
}

type document struct {
	lines    []string
	comments map[int]string // by line, from 0
}

func keyOf(entry *ast.MappingValueNode) string { return entry.Key.GetToken().Value }
func lineOf(entry *ast.MappingValueNode) int   { return entry.Key.GetToken().Position.Line - 1 }

func entriesOf(node ast.Node) []*ast.MappingValueNode {
	if mapping, ok := node.(*ast.MappingNode); ok {
		return mapping.Values
	}
	return nil
}

// endOf is the line after the i-th entry and the comments that follow it.
func (d document) endOf(entries []*ast.MappingValueNode, i, limit int) int {
	if i+1 < len(entries) {
		return lineOf(entries[i+1])
	}
	return limit
}

func (d document) withComment(text string, line int) string {
	if comment, ok := d.comments[line]; ok {
		column := strings.LastIndex(d.lines[line], comment)
		return text + strings.Repeat(" ", max(column-len(text), 1)) + comment + "\n"
	}
	return text + "\n"
}

// commentsOf is what is left of some lines without their keys and values.
func (d document) commentsOf(from, to int, indent string) (kept string) {
	for line := from; line < to; line++ {
		if text := strings.TrimSpace(d.lines[line]); text == "" || text[0] == '#' {
			kept += d.lines[line]
		} else if comment, ok := d.comments[line]; ok {
			kept += indent + comment + "\n"
		}
	}
	return kept
}

// section returns the lines below `mqtt:`, in place of those of old up to end. old may be nil.
func (d document) section(old *ast.MappingValueNode, end int, settings []setting) string {
	var entries []*ast.MappingValueNode
	indent, rest, written := "  ", "", map[string]bool{}
	if old != nil {
		entries = entriesOf(old.Value)
	}
	if len(entries) > 0 && !old.Value.(*ast.MappingNode).IsFlowStyle {
		indent = strings.Repeat(" ", entries[0].Key.GetToken().Position.Column-1)
		rest = d.commentsOf(lineOf(old)+1, lineOf(entries[0]), indent)
		for i, entry := range entries {
			from, to := lineOf(entry), d.endOf(entries, i, end)
			if k := slices.IndexFunc(settings, func(s setting) bool { return s.key == keyOf(entry) }); k >= 0 {
				rest += d.withComment(indent+settings[k].key+": "+settings[k].value, from) + d.commentsOf(from+1, to, indent)
				written[keyOf(entry)] = true
			} else if slices.Contains(connectionKeys, keyOf(entry)) {
				rest += d.commentsOf(from, to, indent)
			} else {
				rest += strings.Join(d.lines[from:to], "")
			}
		}
	} else if old != nil {
		for _, entry := range entries {
			if !slices.Contains(connectionKeys, keyOf(entry)) {
				rest += fmt.Sprintf("%s%s: %s\n", indent, keyOf(entry), entry.Value)
			}
		}
		rest += d.commentsOf(lineOf(old)+1, end, indent)
	}
	var added string
	for _, s := range settings {
		if !written[s.key] {
			added += indent + s.key + ": " + s.value + "\n"
		}
	}
	return added + rest
}

func onlyConnectionChanged(before, after string, settings []setting) bool {
	var wanted, got map[string]any
	if yaml.Unmarshal([]byte(before), &wanted) != nil || yaml.Unmarshal([]byte(after), &got) != nil || wanted == nil {
		return false
	}
	section := map[string]any{}
	old, _ := wanted["mqtt"].(map[string]any)
	maps.Copy(section, old)
	maps.DeleteFunc(section, func(key string, _ any) bool { return slices.Contains(connectionKeys, key) })
	for _, s := range settings {
		var value any
		if yaml.Unmarshal([]byte(s.value), &value) != nil {
			return false
		}
		section[s.key] = value
	}
	wanted["mqtt"] = section
	return reflect.DeepEqual(wanted, got)
}
