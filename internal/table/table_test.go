package table

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"andon/internal/core"
)

var hasName = Options{IsHeader: func(h Header) bool {
	name, _ := h.Find("name")
	size, _ := h.Find("size")
	return name >= 0 && size >= 0
}}

// read gives the name and the size of each row.
func read(content string, options Options) (cells []string, err error) {
	t, err := Read(strings.NewReader(content), options)
	if err != nil {
		return nil, err
	}
	name, _ := t.Find("name")
	size, _ := t.Find("size", "box.size")
	for row, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		cells = append(cells, row.Cell(name), row.Cell(size))
	}
	return cells, nil
}

func workbook(t *testing.T, sheets map[string][][]any) string {
	book := excelize.NewFile()
	for sheet, rows := range sheets {
		_, err := book.NewSheet(sheet)
		require.NoError(t, err)
		for i, row := range rows {
			require.NoError(t, book.SetSheetRow(sheet, "B"+strconv.Itoa(i+2), &row))
		}
	}
	content, err := book.WriteToBuffer()
	require.NoError(t, err)
	return content.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "name,size\nÖl,1\n=b,2\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	sheet := [][]any{{"Week 12"}, {"Name", "Size"}, {"Öl", 1, "checked"}, {}, {"=b", 2}}
	for _, content := range []string{
		clean, utf16,
		"\ufeffsep=;\r\nExport \"May, line 3\r\n\r\n SIZE (mm) ;Name;\r\n1;Öl;\r\n;;\r\n2;'=b",
		"[Confidential]\rname|size\rÖl|1\r=b|2\r",
		"\"name\", \"note\", \"size\"\n\"Öl\", \"two\nlines\", 1\n=b,5\" pipe,2,,\n",
		`{"name":"\u00d6l","size":1}` + "\n\n" + `{"extra":null,"size":"2","name":"=b"}`,
		"[\n {\"name\": \"Öl\",\n  \"box\": {\"size\": 1}},\n {\"name\": \"=b\", \"box\": {\"size\": 2}}\n]",
		`{"records":[{"name":"Öl","size":1}]}` + "\n" + ` {"records": [ {"name":"=b","size":2} ]} `,
		workbook(t, map[string][][]any{"Notes": {{"a", "b", "c", "d"}}, "Data": sheet}),
	} {
		cells, err := read(content, hasName)
		require.NoError(t, err, content)
		assert.Equal(t, []string{"Öl", "1", "=b", "2"}, cells, content)
	}

	twice := workbook(t, map[string][][]any{"May": sheet, "June": sheet[:3]})
	_, err = read(twice, hasName)
	assert.ErrorIs(t, err, ErrWhichSheet)
	cells, err := read(twice, Options{IsHeader: hasName.IsHeader, Sheet: "june"})
	require.NoError(t, err)
	assert.Len(t, cells, 2)
}

func TestJSONAcrossPiecesAndBlocks(t *testing.T) {
	var records, want []string
	for i := range 3 * blockRows {
		name, size := strings.Repeat("é", i%40), ""
		if i > blockRows && i%3 > 0 {
			size = `"size":` + strconv.Itoa(i/9) + ","
		}
		records = append(records, `{`+size+`"unused":[true,1.5],"name":"`+name+`","n":1}`)
		want = append(want, name, strings.Trim(size, `"size:,`))
	}
	options := Options{Uses: func(name string) bool { return name != "unused" }}
	lines := strings.Join(records, "\n")
	for _, content := range []string{lines, strings.ReplaceAll(lines, ",", ",\r\n"), "[" + strings.Join(records, ",\n") + "]"} {
		cells, err := read(content, options)
		require.NoError(t, err)
		require.True(t, slices.Equal(want, cells))
	}
	_, err := read(lines+"\n{\"name\":", options)
	assert.ErrorContains(t, err, "line 12289: this is not complete JSON")
}

func TestWhatIsNotUTF8IsMarked(t *testing.T) {
	for _, content := range []string{"name,size\n\xd6l,1", "\ufeffname,size\n\xd6l,1", "{\"name\":\"\xd6l\",\"size\":1}"} {
		cells, err := read(content, hasName)
		require.NoError(t, err)
		assert.Equal(t, []string{"\ufffdl", "1"}, cells, content)
	}
}

func TestDamageIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		" \n":                          "empty",
		"name,size\na,0,5\n":           "line 2: it has more cells",
		"name,size\n\n\"a,1\nb,2\n":    "line 3: a value's quotes",
		"{\"name\":1}\n{\"name\":\n":   "line 2: this is not complete JSON",
		"{\"name\":1}\n7\n":            "line 2: a record must be an object",
		"// note\n{\"a\":1,\"b\":2}":   "lines that are not JSON",
		"PK\x03\x04 and no more":       "not a workbook",
		"\xd0\xcf\x11\xe0":             ".xls",
		"n\x00a\x00":                   "not a table in text",
		strings.Repeat("a\n", 1<<20):   "larger than the limit of 1 MB",
		strings.Repeat("a,", 20000):    "the limit is 16384",
		strings.Repeat(`{"a":`, 1<<15): "exceeded max depth",
	} {
		_, err := read(content, Options{IsHeader: hasName.IsHeader, MaxBytes: 1 << 20})
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, core.ErrInvalid)
	}
}

func TestWhatEncodingCSVWritesIsReadBack(t *testing.T) {
	cell := rapid.StringMatching(`[a-z][a-z",;\n\t ]{0,5}[a-z]`)
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOf(rapid.SliceOfN(cell, 2, 2)).Draw(t, "rows")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		require.NoError(t, w.WriteAll(append([][]string{{"name", "size"}}, rows...)))
		cells, err := read(text.String(), hasName)
		require.NoError(t, err)
		require.True(t, slices.Equal(slices.Concat(rows...), cells), cells)
	})
}

func TestNumbers(t *testing.T) {
	for text, want := range map[string]float64{
		"0.5": 0.5, "0,5": 0.5, "0,474": 0.474, "47.41%": 0.4741, "47,410 %": 0.4741, "5E-1": 0.5, "5,1E-01": 0.51, "−0.5": -0.5, "０.５": 0.5, "1.234": 1.234,
		"1\u00a0234,5": 1234.5, "1'234.5": 1234.5, "1,234.5": 1234.5, "1.234,5": 1234.5, "1.234.567": 1234567, "1,234,567": 1234567, "1 234": 1234, "5.": 5,
	} {
		got, err := Number(text, AnyDecimal)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "%", "1,234", "inf", "NaN", "1e999", "0x10", "1_0", "1 2", "1,2,3", "5 kg", "(5)", "1.2.3"} {
		_, err := Number(text, AnyDecimal)
		assert.Error(t, err, text)
	}
}

func TestTheColumnSettlesACellThatReadsBothWays(t *testing.T) {
	for content, want := range map[string]float64{
		"a\tb\n1,234\t\n0,5\t": 1.234, "a\tb\n1,234\t0.5": 1234, "a;b\n1.234;0,5": 1234, "a;b\n1,234;7": 1.234, "a;b\n1.234;7": 1.234, "a\tb\n1,234\t7": 0,
	} {
		table, err := Read(strings.NewReader(content), Options{})
		require.NoError(t, err)
		for row, err := range table.Rows() {
			require.NoError(t, err)
			got, err := table.Numbers(AnyDecimal, 0, 1)(row.Cell(0))
			assert.Equal(t, want, got, content)
			assert.Equal(t, want == 0, err != nil, content)
			break
		}
	}
}

func TestTimes(t *testing.T) {
	first := func(cells string) (time.Time, error) {
		table, err := Read(strings.NewReader("time;x\n"+cells), Options{})
		require.NoError(t, err)
		cell, _, _ := strings.Cut(cells, "\n")
		return table.Times(AnyOrder, 0)(cell)
	}
	for _, cells := range []string{
		"2026-03-04T18:00:00Z", "2026-03-04 18:00:00", "2026-03-04 18:00", "2026-03-04T19:00:00+0100", "2026-03-04 19:00:00 +01:00", "2026/03/04 18:00",
		"04.03.2026 18:00", "4/3/26 18:00\n14/3/26", "3/4/2026 6:00 PM\n3/14/2026", "4 Mar 2026 18:00:00", "04-Mar-2026 18:00", "Mar 4, 2026 18:00:00",
		"46085.75", "46085,75", "1772647200", "1772647200000", "20260304180000",
	} {
		got, err := first(cells)
		require.NoError(t, err)
		assert.Equal(t, "2026-03-04 18:00:00", got.UTC().Format(time.DateTime), cells)
	}
	_, err := first("03/04/2026\n05/04/2026")
	assert.ErrorIs(t, err, ErrWhichOrder)
	_, err = first("18:00")
	assert.ErrorContains(t, err, "not a date")
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a;b\n1,5;04.03.2026 18:00\n", "a,b\n\"x\ny\",3/4/26\n", `{"records":[{"a":{"b":"Mar 4, 2026"}}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		table, err := Read(strings.NewReader(content), hasName)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalid)
			return
		}
		rows := 0
		for row, err := range table.Rows() {
			if rows++; err != nil {
				break
			}
			require.Len(t, row.Cells, len(table.Header))
			for i, cell := range row.Cells {
				_, _ = table.Numbers(AnyDecimal, i)(cell)
				_, _ = table.Times(AnyOrder, i)(cell)
			}
		}
		require.LessOrEqual(t, rows, table.Size)
	})
}
