package pagekit

import (
	"html/template"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"andon/decide"
	"andon/internal/core"
)

var formats = template.FuncMap{
	"count":   humanize.Comma,
	"figure":  Figure,
	"percent": Percent,
	"points":  points,
	"score":   Score,
	"when":    When,
	"ago":     humanize.Time,
	"bytes":   func(n int64) string { return humanize.Bytes(uint64(n)) },
	"plural":  Plural,
}

// Figure shows three digits or the whole number, whichever is more.
func Figure(x float64) string {
	if math.Abs(x) >= 100 {
		return humanize.Commaf(math.Round(x))
	}
	return significant(x, 3)
}

func significant(x float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	if math.Abs(rounded) < 1e-12 { // what is left of a subtraction
		return "0"
	}
	return humanize.Commaf(rounded)
}

// Percent writes a share.
func Percent(share float64) string { return points(share) + "\u00a0%" }

// points has two digits of the share or of what it lacks, so 99.96 is not taken for all.
func points(share float64) string {
	digits := 2
	if lack := 1 - share; lack > 1e-9 && lack < 0.1 {
		digits = 1 - int(math.Floor(math.Log10(lack)))
	}
	return significant(100*share, digits)
}

// Score writes a score or a threshold.
func Score(s *core.Score) string {
	switch {
	case s == nil:
		return "none"
	case *s >= decide.Never:
		return "never"
	default:
		return significant(float64(*s), 4)
	}
}

// When writes a time in this machine's zone.
func When(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04:05 MST") }

// Plural writes "1 frame" or "1,200 frames".
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
