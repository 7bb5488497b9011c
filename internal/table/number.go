package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Decimal is the mark that starts a number's fraction.
type Decimal byte

// The marks. AnyDecimal reads "1.234" as a fraction, and refuses "1,234".
const (
	AnyDecimal   Decimal = 0
	DecimalPoint Decimal = '.'
	DecimalComma Decimal = ','
)

// ErrWhichDecimal asks the caller for a Decimal.
var ErrWhichDecimal = errors.New("its comma could be a decimal comma or separate thousands")

var (
	spacing = strings.NewReplacer(" ", "", "'", "", "’", "", "−", "-")
	// thousands matches digits in threes. A number never starts a group of thousands with 0.
	thousands = map[Decimal]*regexp.Regexp{
		DecimalPoint: regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`),
		DecimalComma: regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`),
	}
	spaced = regexp.MustCompile(`^[-+−]?\d{1,3}([ '’]\d{3})+([.,]\d*)?$`)
)

// Number reads "0.5", "0,5", "50 %", "1 234,5", "1,234.5" and "5E-1". The mark settles only what
// could be read both ways.
func Number(text string, mark Decimal) (float64, error) {
	if !twoWays(text) {
		if value, ok := plain(strings.Replace(text, ",", ".", 1)); ok {
			return value, nil
		}
	}
	digits, percent := strings.CutSuffix(strings.TrimSpace(norm.NFKC.String(text)), "%")
	if digits = strings.TrimSpace(digits); spaced.MatchString(digits) {
		digits = strings.Replace(spacing.Replace(digits), ",", ".", 1)
	}
	digits = strings.Replace(digits, "−", "-", 1)
	switch {
	case !twoWays(digits):
		mark = markOf(digits)
	case percent: // nobody means thousands of per cent
		mark = Decimal(digits[len(digits)-4])
	case mark == AnyDecimal && strings.Contains(digits, ","):
		return 0, fmt.Errorf("%.40q is ambiguous: %w", text, ErrWhichDecimal)
	}
	if grouped := thousands[mark]; grouped != nil && grouped.MatchString(digits) {
		digits = strings.ReplaceAll(digits, string(DecimalPoint+DecimalComma-mark), "")
	}
	digits = strings.Replace(digits, ",", ".", 1)
	// Shifting the exponent gives the very number that the fraction would; dividing may not.
	if percent && !strings.ContainsAny(digits, "eE") {
		digits, percent = digits+"e-2", false
	}
	value, ok := plain(digits)
	if !ok {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	if percent {
		value /= 100
	}
	return value, nil
}

// Amount reads money or a count that stands alone, with no column to show which mark is the decimal one.
func Amount(text string) (float64, error) {
	value, err := Number(text, AnyDecimal)
	// To half of the world, 5.000 is five thousand.
	if asThousands, _ := Number(text, DecimalComma); errors.Is(err, ErrWhichDecimal) || err == nil && asThousands != value {
		return 0, fmt.Errorf("%.40q could be thousands or a fraction; write it as 5000, or with other than three decimals", text)
	} else if err != nil {
		return 0, fmt.Errorf("%w; write it without a unit, as in 8.80", err)
	}
	return value, nil
}

// plain is strconv.ParseFloat without the spellings that only programmers mean: Inf, 1_0, 0x1p3.
func plain(text string) (float64, bool) {
	if text == "" || text[len(text)-1] > '9' || text[len(text)-1] == '%' || strings.IndexByte(text, '_') >= 0 || strings.IndexByte(text, 'p') >= 0 {
		return 0, false
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !math.IsInf(value, 0)
}

// twoWays reports whether text is like "1,234" or "12.345".
func twoWays(text string) bool {
	if len(text) > len("-123,456") {
		return false
	}
	text = strings.TrimLeft(text, "+-")
	mark := len(text) - 4
	return mark >= 1 && mark <= 3 && text[0] != '0' && (text[mark] == ',' || text[mark] == '.') &&
		strings.Trim(text[:mark], "0123456789") == "" && strings.Trim(text[mark+1:], "0123456789") == ""
}

// markOf is the mark that a number shows to be the decimal one, if it shows any.
func markOf(text string) Decimal {
	last := strings.LastIndexAny(text, ".,")
	switch {
	case last < 0 || twoWays(text):
		return AnyDecimal
	case strings.IndexByte(text, text[last]) < last: // a mark that repeats separates thousands
		return DecimalPoint + DecimalComma - Decimal(text[last])
	default:
		return Decimal(text[last])
	}
}

// Numbers returns a reader for the cells of some columns. Unless a mark is given, a cell that could
// be read both ways is read like the first in those columns that cannot.
func (t *Table) Numbers(mark Decimal, columns ...int) func(cell string) (float64, error) {
	settled := mark != AnyDecimal
	return func(cell string) (float64, error) {
		if !settled && twoWays(cell) {
			mark, settled = t.mark(columns), true
			if mark == AnyDecimal && t.decimalComma && strings.Contains(cell, ",") {
				mark = DecimalComma
			}
		}
		return Number(cell, mark)
	}
}

func (t *Table) mark(columns []int) Decimal {
	for row, err := range t.Rows() {
		for _, column := range columns {
			if err != nil {
				return AnyDecimal
			}
			if mark := markOf(row.Cell(column)); mark != AnyDecimal {
				if _, err := Number(row.Cell(column), mark); err == nil {
					return mark
				}
			}
		}
	}
	return AnyDecimal
}
