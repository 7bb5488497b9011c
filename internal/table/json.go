package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// A title such as "[Confidential]" is not JSON.
var looksLikeJSON = regexp.MustCompile(`^(\{\s*["}]|\[\s*[{\]])`)

// maxNesting is how deep objects are opened into columns. Anything deeper stays JSON text.
const maxNesting = 4

// jsonTable takes the text a piece at a time, since most of a station's record is of no use to
// the reader or the same as in the record before. Any record may bring a new column.
type jsonTable struct {
	uses   func(string) bool
	header Header
	root   jsonField
	cells  []string // of the record in hand
	line   int
	packed packedRows
}

type jsonField struct {
	column int // from 1; 0 until it has had a value
	used   bool
	path   string
	fields map[string]*jsonField
}

// readJSON takes objects, lists of objects, and lists wrapped as {"records": [...]}, one after another.
func readJSON(source io.Reader, options Options) (*Table, error) {
	j := &jsonTable{uses: options.Uses, line: 1}
	for rest, last := "", false; !last; {
		// A value that is longer than a piece makes the pieces grow.
		more := max(bufferBytes, 3*len(rest))
		text, err := readAll(io.MultiReader(strings.NewReader(rest), io.LimitReader(source, int64(more))), len(rest)+more)
		if err != nil {
			return nil, err
		}
		last = len(text) < len(rest)+more
		if rest, err = j.addAll(text); err != nil && (last || !errors.Is(err, io.ErrUnexpectedEOF)) {
			return nil, fmt.Errorf("line %d: %w", j.line, err)
		}
	}
	j.packed.seal()
	return &Table{Header: j.header, Size: j.packed.size, rows: j.packed.rows, unit: "line"}, nil
}

// addAll returns the text from the value that it could not add.
func (j *jsonTable) addAll(text string) (string, error) {
	for {
		rest := strings.TrimLeft(text, " \t\r\n")
		if j.line += strings.Count(text[:len(text)-len(rest)], "\n"); rest == "" {
			return "", nil
		}
		raw, err := nextValue(rest)
		if err == nil {
			err = j.add(gjson.Parse(raw), true)
		}
		if err != nil {
			return rest, err
		}
		text, j.line = rest[len(raw):], j.line+strings.Count(raw, "\n")
	}
}

// nextValue is quick for a value that fills a short line. encoding/json takes any other, since it
// limits nesting and explains its errors.
func nextValue(text string) (string, error) {
	const short = 1 << 17
	if line, _, _ := strings.Cut(text[:min(len(text), short)], "\n"); len(line) < short && gjson.Valid(line) {
		return line, nil
	}
	var raw json.RawMessage
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&raw); err != nil {
		return "", fmt.Errorf("this is not complete JSON (%w); mend or remove it", err)
	}
	return text[:len(raw)], nil
}

func (j *jsonTable) add(value gjson.Result, mayWrap bool) (err error) {
	if mayWrap && value.IsObject() && strings.Contains(value.Raw, `"records"`) {
		if records := value.Get("records"); records.IsArray() {
			value = records
		}
	}
	switch {
	case mayWrap && value.IsArray():
		value.ForEach(func(_, record gjson.Result) bool {
			err = j.add(record, false)
			return err == nil
		})
		return err
	case !value.IsObject():
		return errors.New(`a record must be an object, such as {"score": 0.4, "label": "good"}`)
	}
	clear(j.cells)
	j.addFields(&j.root, value, 1)
	j.packed.add(Row{j.line, j.cells})
	if len(j.header) > MaxColumns {
		return fmt.Errorf("the records have more than %d different fields", MaxColumns)
	}
	return nil
}

func (j *jsonTable) addFields(parent *jsonField, object gjson.Result, depth int) {
	if parent.fields == nil {
		parent.fields = map[string]*jsonField{}
	}
	object.ForEach(func(key, value gjson.Result) bool {
		field := parent.fields[key.Str]
		if field == nil {
			field = &jsonField{path: strings.TrimPrefix(parent.path+"."+validText(key.Str), ".")}
			parent.fields[strings.Clone(key.Str)] = field
		}
		if value.IsObject() && depth < maxNesting {
			j.addFields(field, value, depth+1)
			return true
		}
		if field.column == 0 {
			j.header, j.cells = append(j.header, field.path), append(j.cells, "")
			field.column, field.used = len(j.header), j.uses == nil || j.uses(field.path)
		}
		switch {
		case !field.used || value.Type == gjson.Null:
		case value.Type == gjson.String:
			j.cells[field.column-1] = value.Str
		default:
			j.cells[field.column-1] = value.Raw
		}
		return len(j.header) <= MaxColumns
	})
}
