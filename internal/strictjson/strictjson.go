// Package strictjson reads JSON that a person may have typed, where a misspelt or repeated key
// must not be dropped in silence.
package strictjson

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"encoding/json/jsontext"
	"encoding/json/v2"
	"golang.org/x/text/encoding/unicode"

	"andon/internal/core"
)

// Decode refuses unknown keys, keys in another letter case, repeated keys and trailing text.
// Its errors name the place, and are core.ErrInvalid.
func Decode[T any](data []byte) (T, error) {
	var value T
	text, err := unicode.UTF8BOM.NewDecoder().Bytes(data)
	if err == nil {
		err = json.Unmarshal(text, &value, json.RejectUnknownMembers(true))
	}
	return value, core.Invalid(explain(err))
}

func explain(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("%s is given twice", place(syntax.JSONPointer))
		}
		return fmt.Errorf("malformed JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("unknown key %.60q in %s; check its spelling", semantic.JSONPointer.LastToken(), place(semantic.JSONPointer.Parent()))
	case semantic.GoType == reflect.TypeFor[time.Time]():
		return fmt.Errorf("%s must be a time such as \"2027-01-31T06:00:00Z\"", place(semantic.JSONPointer))
	case semantic.GoType != nil && expected[semantic.GoType.Kind()] != "":
		return fmt.Errorf("%s must be %s", place(semantic.JSONPointer), expected[semantic.GoType.Kind()])
	default:
		return fmt.Errorf("%s: %w", place(semantic.JSONPointer), semantic.Err)
	}
}

var expected = map[reflect.Kind]string{
	reflect.Bool:    "true or false",
	reflect.Float64: "a number, without quotes",
	reflect.Int:     "a whole number, without quotes",
	reflect.Int64:   "a whole number, without quotes",
	reflect.String:  "text in double quotes",
	reflect.Slice:   "a list in [ ]",
	reflect.Map:     "an object in { }",
	reflect.Struct:  "an object in { }",
}

func place(pointer jsontext.Pointer) string {
	if pointer == "" {
		return "the message"
	}
	return fmt.Sprintf("%.200s", strings.ReplaceAll(string(pointer[1:]), "/", "."))
}
