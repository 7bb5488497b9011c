// Package table reads CSV, TSV, JSON Lines and xlsx files as people and their programs save them,
// and gives rows of text. Numbers and Times then read the cells. Every error about a file's
// content is a core.ErrInvalid.
package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"andon/internal/core"
)

// The limits of a file.
const (
	MaxBytes   = 2 << 30
	MaxColumns = 16384
	// headerSearch is the number of lines that may stand above the header.
	headerSearch = 100
	bufferBytes  = 1 << 18
)

// Options say how to find the table in a file.
type Options struct {
	// IsHeader recognises the header among titles and notes, and the sheet among others. If it is
	// nil or accepts no row, the first of the widest rows is the header.
	IsHeader func(Header) bool
	// Sheet names the sheet of a workbook.
	Sheet string
	// Uses, if set, says which columns will be read. The cells of the others may be left empty.
	Uses func(name string) bool
	// MaxBytes lowers the limit on the size, also of a workbook once unpacked.
	MaxBytes int64
}

// Table is a file's rows below its header.
type Table struct {
	Header
	// Size is at least the number of rows.
	Size int

	rows         iter.Seq2[Row, error]
	unit         string    // what a Row's Line counts
	decimalComma bool      // the separator is that of countries which write one
	epoch        time.Time // day 0 of a workbook's dates
}

// Row is one that is not empty. Cells has an entry for each column, without surrounding space,
// and is valid until the next row; the strings in it stay valid.
type Row struct {
	Line  int
	Cells []string
}

// Cell is empty for the column -1, which stands for one that is absent.
func (r Row) Cell(column int) string {
	if column < 0 {
		return ""
	}
	return r.Cells[column]
}

// Read tells the format by the content. Text is UTF-8, or UTF-16 with a byte order mark.
func Read(r io.Reader, options Options) (*Table, error) {
	if options.MaxBytes <= 0 || options.MaxBytes > MaxBytes {
		options.MaxBytes = MaxBytes
	}
	tooLarge := core.Invalidf("the file is larger than the limit of %d MB; use a shorter period or a sample", options.MaxBytes>>20)
	var size int64
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil {
			size = info.Size()
		}
	}
	if size > options.MaxBytes {
		return nil, tooLarge
	}
	limited := &io.LimitedReader{R: r, N: options.MaxBytes + 1}
	t, err := parse(bufio.NewReaderSize(limited, bufferBytes), int(size), options)
	switch {
	case limited.N == 0:
		return nil, tooLarge
	case err == nil && len(t.Header) > MaxColumns:
		err = fmt.Errorf("there are %d columns; the limit is %d", len(t.Header), MaxColumns)
	}
	return t, core.Invalid(err)
}

// parse takes the size only as a hint.
func parse(source *bufio.Reader, size int, options Options) (*Table, error) {
	switch magic, _ := source.Peek(4); string(magic) {
	case "\xd0\xcf\x11\xe0":
		return nil, errors.New("this is an old .xls workbook, or one with a password; save it as .xlsx or CSV, without a password")
	case "PK\x03\x04":
		content, err := readAll(source, size)
		if err != nil {
			return nil, err
		}
		return readWorkbook(content, options)
	}
	source = bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), bufferBytes)
	start, err := source.Peek(bufferBytes)
	switch start = bytes.TrimSpace(start); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(start) == 0 && err != nil:
		return nil, errors.New("the file is empty")
	case slices.Contains(start[:min(len(start), 16)], 0):
		return nil, errors.New("this is not a table in text; save it as CSV in UTF-8, as JSON Lines or as xlsx")
	case looksLikeJSON.Match(start[:min(len(start), 256)]):
		return readJSON(source, options)
	}
	content, err := readAll(source, size)
	if err != nil {
		return nil, err
	}
	return readDelimited(validText(content), options)
}

func readAll(source io.Reader, size int) (string, error) {
	var content strings.Builder
	content.Grow(size)
	_, err := io.Copy(&content, source)
	return content.String(), err
}

// validText marks what is not UTF-8. The check alone is many times faster than the repair.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}

// Rows may be ranged over more than once. An error ends it.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		width := len(t.Header)
		cells := make([]string, width)
		for row, err := range t.rows {
			empty := true
			for i, cell := range row.Cells {
				if cell != "" {
					cell = clean(cell)
				}
				if empty = empty && cell == ""; i < width {
					cells[i] = cell
				} else if cell != "" && err == nil {
					err = fmt.Errorf("it has more cells than the header's %d; put quotes around any value that holds the separator, such as a decimal comma", width)
				}
			}
			if err != nil {
				yield(row, t.At(row, err))
				return
			}
			clear(cells[min(width, len(row.Cells)):])
			if !empty && !yield(Row{row.Line, cells}, nil) {
				return
			}
		}
	}
}

// clean also drops the apostrophe that keeps a spreadsheet from taking text for a formula.
func clean(cell string) string {
	cell = strings.TrimSpace(cell)
	if len(cell) > 1 && cell[0] == '\'' && strings.IndexByte("=+-@", cell[1]) >= 0 {
		return cell[1:]
	}
	return cell
}

// Place is "line 7", or for a workbook "row 7".
func (t *Table) Place(line int) string { return fmt.Sprintf("%s %d", t.unit, line) }

// At says which row an error is about.
func (t *Table) At(row Row, err error) error { return core.Invalidf("%s: %w", t.Place(row.Line), err) }

// Blank reports whether a cell holds one of the many ways to say that there is no value.
func Blank(cell string) bool {
	if len(cell) > 8 {
		return false
	}
	for _, word := range []string{"", "-", "–", "—", "?", "na", "n/a", "nan", "null", "none", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"} {
		if len(word) == len(cell) && strings.EqualFold(word, cell) {
			return true
		}
	}
	return false
}
