package core

import (
	"fmt"
	"maps"
	"regexp"
	"unicode/utf8"
)

// Context says what was on the line: the part's id, its lot and so on. Plants add keys of
// their own, so it is a map.
type Context map[ContextKey]string

// ContextKey is one key of a Context.
type ContextKey string

// The keys that Andon itself gives a meaning.
const (
	Part     ContextKey = "part"
	Lot      ContextKey = "lot"
	SKU      ContextKey = "sku"
	Supplier ContextKey = "supplier"
	Shift    ContextKey = "shift"
)

// These limits keep a record far below the size of an MQTT message.
const (
	MaxContextKeys  = 32
	MaxContextValue = 256 // bytes
)

var contextKeyForm = regexp.MustCompile(`^[a-z][a-z0-9_]{0,31}$`)

// Validate refuses a key that a policy could not match: a different letter case, above all.
func (k ContextKey) Validate() error {
	if !contextKeyForm.MatchString(string(k)) {
		return fmt.Errorf("context key %.40q must be a lower-case letter, then up to 31 lower-case letters, digits or _", string(k))
	}
	if k == "class" {
		return fmt.Errorf("context key %q is taken by the model's class; choose another name", k)
	}
	return nil
}

// Validate checks the keys and the limits of the context from one source.
func (c Context) Validate() error { return c.validate(MaxContextKeys) }

// ValidateGathered checks a record's context. That has the shift, and then all that the station,
// the camera, a file's name and a trigger gave.
func (c Context) ValidateGathered() error { return c.validate(1 + 4*MaxContextKeys) }

func (c Context) validate(maxKeys int) error {
	if len(c) > maxKeys {
		return fmt.Errorf("the context has %d keys; the limit is %d", len(c), maxKeys)
	}
	for key, value := range c {
		if err := key.Validate(); err != nil {
			return err
		}
		if len(value) > MaxContextValue || !utf8.ValidString(value) {
			return fmt.Errorf("context key %q: the value must be UTF-8 text of at most %d bytes", key, MaxContextValue)
		}
	}
	return nil
}

// With returns a copy of c with changes laid over it. An empty value removes its key.
func (c Context) With(changes Context) Context {
	merged := make(Context, len(c)+len(changes))
	maps.Copy(merged, c)
	maps.Copy(merged, changes)
	maps.DeleteFunc(merged, func(_ ContextKey, value string) bool { return value == "" })
	return merged
}
