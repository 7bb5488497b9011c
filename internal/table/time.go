package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/araddon/dateparse"
)

// DateOrder says how to read 01/02/2026.
type DateOrder string

// The orders. With AnyOrder, the column's other dates must tell.
const (
	AnyOrder   DateOrder = ""
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// ErrWhichOrder asks the caller for a DateOrder.
var ErrWhichOrder = errors.New("it could have the day or the month first, and no other date in the column tells")

var yearLast = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d)(?:,?[ T]+|$)`)

// Times returns a reader for the cells of a column: ISO 8601, local spellings, a workbook's day
// numbers, and Unix seconds or milliseconds. A time that names no zone is taken as UTC.
func (t *Table) Times(order DateOrder, column int) func(cell string) (time.Time, error) {
	settled := order != AnyOrder
	return func(cell string) (time.Time, error) {
		if len(cell) > 10 && cell[4] == '-' && cell[10] == ' ' {
			cell = cell[:10] + "T" + cell[11:]
			if len(cell) == len(time.DateTime) {
				cell += "Z"
			}
		}
		if when, err := time.Parse(time.RFC3339, cell); err == nil {
			return when, nil
		}
		if number, err := Number(cell, DecimalComma); err == nil {
			return t.numberedTime(cell, number)
		}
		iso := cell
		if date := yearLast.FindStringSubmatch(cell); date != nil {
			if !settled {
				order, settled = t.dateOrder(column), true
			}
			day, month, year := date[1], date[3], date[4]
			switch {
			case order == MonthFirst:
				day, month = month, day
			case order == AnyOrder && date[2] != "." && day != month: // with points, the day is first everywhere
				return time.Time{}, fmt.Errorf("%.40q is ambiguous: %w", cell, ErrWhichOrder)
			}
			if len(year) == 2 {
				year = "20" + year
			}
			iso = strings.TrimSpace(fmt.Sprintf("%s-%02s-%02s %s", year, month, day, cell[len(date[0]):]))
		}
		if len(iso) <= maxTimeText {
			if when, err := dateparse.ParseIn(iso, time.UTC); err == nil && when.Year() > 0 {
				return when, nil
			}
		}
		return time.Time{}, notTime(cell)
	}
}

const maxTimeText = 64

func notTime(cell string) error {
	return fmt.Errorf("%.40q is not a date with or without a time, such as 2026-03-14 09:30", cell)
}

func (t *Table) numberedTime(cell string, number float64) (time.Time, error) {
	if value, ok := plain(cell); ok { // a day number may have three decimals
		number = value
	}
	switch {
	case number >= 0 && number < 1e6:
		epoch := cmp.Or(t.epoch, time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC))
		return time.Unix(epoch.Unix()+int64(math.Round(number*86400)), 0).UTC(), nil
	case number >= 1e8 && number < 1e10:
		return time.UnixMilli(int64(math.Round(number * 1000))).UTC(), nil
	case number >= 1e11 && number < 1e13 && len(cell) != len("200601021504"):
		return time.UnixMilli(int64(number)).UTC(), nil
	}
	// Dates without separators, and finer Unix times.
	if when, err := dateparse.ParseIn(cell, time.UTC); err == nil && strings.Trim(cell, "0123456789") == "" {
		return when, nil
	}
	return time.Time{}, notTime(cell)
}

func (t *Table) dateOrder(column int) DateOrder {
	for row, err := range t.Rows() {
		if err != nil {
			break
		}
		if date := yearLast.FindStringSubmatch(row.Cell(column)); date != nil {
			if first, _ := strconv.Atoi(date[1]); first > 12 {
				return DayFirst
			}
			if second, _ := strconv.Atoi(date[3]); second > 12 {
				return MonthFirst
			}
		}
	}
	return AnyOrder
}
