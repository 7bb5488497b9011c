package config

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"andon/decide"
	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/strictyaml"
)

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

// Sentence is an alert's text, in which {key} stands for a value.
type Sentence string

// validate refuses a placeholder that could never be filled, or that is a slip for a known one.
func (s Sentence) validate() error {
	known := []string{"station", "camera", "rule", "class", "score", "part", "lot", "sku", "supplier", "shift"}
	for _, use := range placeholder.FindAllString(string(s), -1) {
		key := use[1 : len(use)-1]
		slip := slices.ContainsFunc(known, func(word string) bool { return len(word) > 4 && decide.Misspells(key, word) })
		if !slices.Contains(known, key) && (slip || core.ContextKey(key).Validate() != nil) {
			return fmt.Errorf("%s in the alert's text is neither a context key nor one of %v", use, known)
		}
	}
	return nil
}

// Fill puts in the values, which are never read as placeholders themselves. One that is unknown becomes "?".
func (s Sentence) Fill(value func(key string) string) string {
	return placeholder.ReplaceAllStringFunc(string(s), func(use string) string {
		if filled := value(use[1 : len(use)-1]); filled != "" {
			return filled
		}
		return "?"
	})
}

// Pattern reads context from a file's name, without its extension: "{lot}_{part}". A * matches
// anything. With slashes, the pattern takes in as many folders above the file.
type Pattern struct {
	Text string
	form *regexp.Regexp
}

// UnmarshalYAML compiles the pattern.
func (p *Pattern) UnmarshalYAML(unmarshal func(any) error) error {
	return strictyaml.Scalar(unmarshal, func(text string) (err error) {
		p.Text = text
		if picture.IsImageName(text) || strings.HasSuffix(text, ".*") {
			text = strings.TrimSuffix(text, path.Ext(text))
		}
		uses, literals := placeholder.FindAllString(text, -1), placeholder.Split(text, -1)
		if len(uses) == 0 {
			return errors.New(`the pattern names no context key; write it like "{lot}_{part}"`)
		}
		form := `(?:^|/)`
		for i, literal := range literals {
			form += strings.ReplaceAll(regexp.QuoteMeta(literal), `\*`, `[^/]*?`)
			if i == len(uses) {
				break
			}
			key := core.ContextKey(uses[i][1 : len(uses[i])-1])
			if err := key.Validate(); err != nil {
				return err
			}
			if slices.Contains(uses[:i], uses[i]) {
				return fmt.Errorf("the pattern has %s twice; write * for a part of the name that you do not need", uses[i])
			}
			if i > 0 && strings.Trim(literal, "*") == "" {
				return fmt.Errorf("nothing stands between %s and %s, so it is unclear where one ends", uses[i-1], uses[i])
			}
			form += `(?P<` + string(key) + `>[^/]+?)`
		}
		p.form, err = regexp.Compile(form + `$`)
		return err
	})
}

// Match returns the context in a name, and false if the name has another form.
func (p *Pattern) Match(name string) (core.Context, bool) {
	values := p.form.FindStringSubmatch(strings.TrimSuffix(name, path.Ext(name)))
	if values == nil {
		return nil, false
	}
	context := core.Context{}
	for i, key := range p.form.SubexpNames()[1:] {
		context[core.ContextKey(key)] = values[i+1]
	}
	return context, context.Validate() == nil
}
