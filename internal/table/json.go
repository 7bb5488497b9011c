package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// A title such as "[Confidential]" is not JSON.
var looksLikeJSON = regexp.MustCompile(`^(\{\s*["}]|\[\s*[{\]])`)

// maxNesting is how deep objects are opened into columns. Anything deeper stays JSON text.
const maxNesting = 4

// jsonTable remembers where each value stands in the text, so that the text is parsed once
// although any record may bring a new column.
type jsonTable struct {
	text    string
	header  Header
	root    jsonField
	values  []jsonValue
	records []jsonRecord
	line    int
}

type jsonField struct {
	column int // from 1; 0 until it has had a value
	path   string
	fields map[string]*jsonField
}

type jsonValue struct{ column, start, end uint32 }

type jsonRecord struct{ line, end int } // end is in values

// readJSON takes objects, lists of objects, and lists wrapped as {"records": [...]}, one after another.
func readJSON(text string) (*Table, error) {
	j := &jsonTable{text: text, line: 1}
	for at := 0; ; {
		rest := strings.TrimLeft(text[at:], " \t\r\n")
		j.line += strings.Count(text[at:len(text)-len(rest)], "\n")
		if at = len(text) - len(rest); rest == "" {
			break
		}
		raw, err := nextValue(rest)
		if err == nil {
			value := gjson.Parse(raw)
			value.Index = at
			err = j.add(value, true)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", j.line, err)
		}
		at, j.line = at+len(raw), j.line+strings.Count(raw, "\n")
	}
	return &Table{Header: j.header, Size: len(j.records), rows: j.rows, unit: "line"}, nil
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
	j.addFields(&j.root, value, 1)
	j.records = append(j.records, jsonRecord{j.line, len(j.values)})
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
			field = &jsonField{path: strings.TrimPrefix(parent.path+"."+key.Str, ".")}
			parent.fields[key.Str] = field
		}
		if value.IsObject() && depth < maxNesting {
			j.addFields(field, value, depth+1)
			return true
		}
		if field.column == 0 {
			j.header = append(j.header, field.path)
			field.column = len(j.header)
		}
		if value.Type != gjson.Null {
			j.values = append(j.values, jsonValue{uint32(field.column - 1), uint32(value.Index), uint32(value.Index + len(value.Raw))})
		}
		return len(j.header) <= MaxColumns
	})
}

func (j *jsonTable) rows(yield func(Row, error) bool) {
	cells, start := make([]string, len(j.header)), 0
	for _, record := range j.records {
		clear(cells)
		for _, value := range j.values[start:record.end] {
			if cells[value.column] = j.text[value.start:value.end]; j.text[value.start] == '"' {
				cells[value.column] = gjson.Parse(cells[value.column]).Str
			}
		}
		if start = record.end; !yield(Row{record.line, cells}, nil) {
			return
		}
	}
}
