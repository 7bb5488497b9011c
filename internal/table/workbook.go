package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// maxUnpacked is room for a full sheet of a million rows, a dozen columns wide.
const maxUnpacked = 1 << 30

// ErrWhichSheet asks the caller for Options.Sheet.
var ErrWhichSheet = errors.New("it is not clear which sheet to read")

func readWorkbook(content string, options Options) (*Table, error) {
	limit := min(options.MaxBytes, maxUnpacked)
	// Raw values, since a cell's format rounds what is shown.
	book, err := excelize.OpenReader(strings.NewReader(content), excelize.Options{RawCellValue: true, UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil {
		return nil, fmt.Errorf("this is not a workbook that can be read (%w); save it again as .xlsx or CSV", err)
	}
	defer book.Close()

	sheets := book.GetSheetList()
	if options.Sheet != "" {
		i := slices.IndexFunc(sheets, func(name string) bool { return strings.EqualFold(name, options.Sheet) })
		if i < 0 {
			return nil, fmt.Errorf("%w: there is no %q among %s", ErrWhichSheet, options.Sheet, Header(sheets))
		}
		sheets = sheets[i : i+1]
	}
	var t *Table
	var found []string
	for _, sheet := range sheets {
		cells, err := book.GetRows(sheet)
		if err != nil {
			return nil, fmt.Errorf("sheet %q: %w", sheet, err)
		}
		candidate, recognised := sheetTable(cells, options)
		if recognised {
			found = append(found, sheet)
		}
		if recognised || t == nil {
			t = candidate
		}
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("%w: %s all hold such a table", ErrWhichSheet, Header(found))
	}
	if t == nil {
		return nil, errors.New("the workbook is empty")
	}
	if properties, err := book.GetWorkbookProps(); err == nil && properties.Date1904 != nil && *properties.Date1904 {
		t.epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return t, nil
}

// sheetTable returns nil for an empty sheet.
func sheetTable(cells [][]string, options Options) (t *Table, recognised bool) {
	search, start := headerSearcher{isHeader: options.IsHeader}, 0
	for i, row := range cells[:min(len(cells), headerSearch)] {
		if search.offer(row) {
			start = i + 1
		}
	}
	if start == 0 {
		return nil, false
	}
	rows := func(yield func(Row, error) bool) {
		for i, row := range cells[start:] {
			// A sheet's cells cannot slip sideways, so what stands beside the table is only a note.
			if !yield(Row{start + i + 1, row[:min(len(row), len(search.header))]}, nil) {
				return
			}
		}
	}
	return &Table{Header: search.header, Size: len(cells) - start, rows: rows, unit: "row"}, search.recognised
}
