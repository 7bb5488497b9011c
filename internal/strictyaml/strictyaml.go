// Package strictyaml reads YAML that a person typed. Unknown and repeated keys are errors, and
// every error gives the file and line without quoting the file, which may hold a password.
package strictyaml

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"andon/internal/core"
)

// MaxBytes is far above a config with thousands of SKUs.
const MaxBytes = 4 << 20

// ErrEmpty is the error for a file with nothing but comments.
var ErrEmpty = errors.New("the file is empty")

// Format is what one kind of file may hold.
type Format struct {
	MaxBytes int
	// Literal refuses aliases and tags, by which a small file can stand for a huge one, and a key
	// without a value, which decoding would take for one that is not there.
	Literal bool
	// MayBeBlank are keys that need no value even so.
	MayBeBlank []string
}

// File is a decoded file, kept to place the errors that are found later.
type File struct {
	name string
	root ast.Node
}

// Decode lays the text over whatever into holds. name is the file's, for errors, which are
// core.ErrInvalid. A field for a fraction must be a plain float64: the library cannot fill a named one from text.
func Decode[T any](name string, text []byte, into *T) (*File, error) {
	return DecodeAs(Format{MaxBytes: MaxBytes}, name, text, into)
}

// DecodeAs is Decode for another kind of file. A caller that names the file itself leaves name empty.
func DecodeAs[T any](format Format, name string, text []byte, into *T) (_ *File, err error) {
	file := &File{name: name}
	defer func() { // the library panics on some odd files, and a bad reload must not end a station
		if cause := recover(); cause != nil {
			err = file.errorAt(0, fmt.Errorf("the YAML cannot be read: %v", cause))
		}
	}()
	if len(text) > format.MaxBytes {
		return nil, file.errorAt(0, fmt.Errorf("the file is larger than the limit of %s", humanize.IBytes(uint64(format.MaxBytes))))
	}
	if text, err = Text(text); err == nil {
		file.root, err = format.parse(strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	if err == nil {
		err = yaml.NodeToValue(file.root, into, yaml.Strict())
	}
	if err != nil {
		return nil, file.explain(err, reflect.TypeFor[T]())
	}
	return file, nil
}

// Text drops a byte order mark, and turns the UTF-16 that Windows tools write into UTF-8.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

type fault struct {
	error
	line int
}

// Fault is the error for an UnmarshalYAML method to return, so that it keeps its line.
func Fault(node ast.Node, err error) error { return fault{err, node.GetToken().Position.Line} }

// Scalar is for UnmarshalYAML methods: it hands parse the text of a single value.
func Scalar(unmarshal func(any) error, parse func(text string) error) error {
	var (
		text string
		node ast.Node
	)
	if err := cmp.Or(unmarshal(&text), unmarshal(&node)); err != nil {
		return err
	}
	if err := parse(text); err != nil {
		return Fault(node, err)
	}
	return nil
}

func (f *File) explain(err error, root reflect.Type) error {
	if own, ok := errors.AsType[fault](err); ok {
		return f.errorAt(own.line, own.error)
	}
	located, ok := errors.AsType[yaml.Error](err)
	if !ok || located.GetToken() == nil {
		return f.errorAt(0, err)
	}
	at := located.GetToken()
	message := located.GetMessage()
	if _, unknown := errors.AsType[*yaml.UnknownFieldError](err); unknown {
		message = fmt.Sprintf("unknown key %.60q; %s", at.Value, suggest(at.Value, keys(root, map[reflect.Type]bool{})))
	} else if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = "expected " + cmp.Or(expected[mismatch.DstType.Kind()], "another kind of value") + " here"
	}
	return f.errorAt(at.Position.Line, errors.New(message))
}

var expected = map[reflect.Kind]string{
	reflect.Bool:    "true or false",
	reflect.Int:     "a whole number",
	reflect.Uint8:   "a whole number from 0 to 255",
	reflect.Float64: "a number such as 0.35, with a point and no % sign,",
	reflect.String:  "a single value (put quotes around text that starts with { or [)",
}

// keys lists the keys of a type and of all the types in it.
func keys(t reflect.Type, seen map[reflect.Type]bool) (names []string) {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return keys(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if tag, tagged := field.Tag.Lookup("yaml"); tagged && tag != "-" {
				name, _, _ := strings.Cut(tag, ",")
				names = append(append(names, name), keys(field.Type, seen)...)
			}
		}
	}
	return names
}

func suggest(typed string, known []string) string {
	if slices.Contains(known, typed) {
		return "it belongs at another level, so check its indentation"
	}
	best, least := "", len(typed)/3+2
	for _, key := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), key); distance < least && key != "" {
			best, least = key, distance
		}
	}
	if best == "" {
		return "check its spelling"
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// Error places err at a key, given as in "rules[0].review_at", or else at the nearest key around it.
func (f *File) Error(key string, err error) error {
	for ; key != ""; key = key[:max(strings.LastIndexAny(key, ".["), 0)] {
		if path, pathErr := yaml.PathString("$." + key); pathErr == nil {
			if node, _ := path.FilterNode(f.root); node != nil {
				return f.errorAt(node.GetToken().Position.Line, err)
			}
		}
	}
	return f.errorAt(0, err)
}

func (f *File) errorAt(line int, err error) error {
	switch {
	case f.name == "" && line == 0:
		return core.Invalid(err)
	case f.name == "":
		return core.Invalidf("line %d: %w", line, err)
	case line == 0:
		return core.Invalidf("%s: %w", f.name, err)
	default:
		return core.Invalidf("%s:%d: %w", f.name, line, err)
	}
}
