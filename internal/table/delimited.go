package table

import (
	"bufio"
	"encoding/csv"
	"errors"
	"strings"
)

func readDelimited(text string, options Options) (*Table, error) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	search := headerSearcher{isHeader: options.IsHeader}
	var body *splitter
	rest := text
	for line := 1; line <= headerSearch && rest != "" && !search.recognised; line++ {
		for _, separator := range []byte(",;\t|") {
			s := newSplitter(rest, line, separator)
			if row, err := s.next(); err == nil && search.offer(row.Cells) {
				body = s
			}
		}
		_, rest, _ = strings.Cut(rest, "\n")
	}
	if body == nil {
		return nil, errors.New("there is no header with the names of the columns")
	}
	if !search.recognised && looksLikeJSON.MatchString(search.header[0]) {
		return nil, errors.New("this looks like JSON below a comment or a title; remove the lines that are not JSON")
	}
	rows := func(yield func(Row, error) bool) {
		for s := newSplitter(body.rest, body.line, body.separator); s.rest != ""; {
			if row, err := s.next(); !yield(row, err) || err != nil {
				return
			}
		}
	}
	return &Table{Header: search.header, Size: strings.Count(body.rest, "\n") + 1, rows: rows, unit: "line", decimalComma: body.separator == ';'}, nil
}

// splitter cuts lines without quotes in place, which allocates nothing, and hands the others to encoding/csv.
type splitter struct {
	rest      string
	line      int
	separator byte
	cells     []string

	source strings.Reader
	buffer *bufio.Reader
	quoted *csv.Reader
}

func newSplitter(text string, line int, separator byte) *splitter {
	s := &splitter{rest: text, line: line, separator: separator}
	s.buffer = bufio.NewReader(&s.source)
	s.quoted = csv.NewReader(s.buffer)
	s.quoted.Comma, s.quoted.TrimLeadingSpace = rune(separator), separator != '\t'
	s.quoted.FieldsPerRecord, s.quoted.ReuseRecord = -1, true
	return s
}

func (s *splitter) next() (Row, error) {
	line, after, _ := strings.Cut(s.rest, "\n")
	if strings.IndexByte(line, '"') >= 0 {
		return s.nextQuoted(line)
	}
	s.cells = s.cells[:0]
	// One cell past the limit is enough to show that the line is too wide.
	for len(s.cells) < MaxColumns {
		end := strings.IndexByte(line, s.separator)
		if end < 0 {
			break
		}
		s.cells, line = append(s.cells, line[:end]), line[end+1:]
	}
	s.cells = append(s.cells, line)
	s.rest, s.line = after, s.line+1
	return Row{s.line - 1, s.cells}, nil
}

// maxQuoted keeps a stray quote from taking the rest of a large file for one cell.
const maxQuoted = 1 << 20

func (s *splitter) nextQuoted(line string) (Row, error) {
	cells, used, err := s.parse(s.rest[:min(len(s.rest), maxQuoted)], false)
	if errors.Is(err, csv.ErrBareQuote) { // as in: 5" pipe
		cells, used, err = s.parse(s.rest[:min(len(s.rest), len(line)+1)], true)
	}
	if err != nil || used == maxQuoted {
		return Row{Line: s.line}, errors.New(`a value's quotes are not closed, or text follows them; write a quote within a value as ""`)
	}
	row := Row{s.line, cells}
	s.rest, s.line = s.rest[used:], s.line+strings.Count(s.rest[:used], "\n")
	return row, nil
}

func (s *splitter) parse(text string, lazily bool) (cells []string, used int, err error) {
	s.source.Reset(text)
	s.buffer.Reset(&s.source)
	s.quoted.LazyQuotes = lazily
	before := s.quoted.InputOffset()
	cells, err = s.quoted.Read()
	return cells, int(s.quoted.InputOffset() - before), err
}
