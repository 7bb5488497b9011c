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
	"points":  Points,
	"score":   Score,
	"exact":   Threshold,
	"when":    When,
	"ago":     humanize.Time,
	"bytes":   Bytes,
	"plural":  Plural,
}

// Figure shows three digits or the whole number, whichever is more.
func Figure(x float64) string {
	if math.Abs(x) >= 100 {
		return humanize.Commaf(math.Round(x))
	}
	return Digits(x, 3)
}

// Digits rounds to a number of significant digits, without an exponent.
func Digits(x float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	if math.Abs(rounded) < 1e-9 { // what is left of a subtraction
		return "0"
	}
	return humanize.Commaf(rounded)
}

// Percent writes a share.
func Percent(share float64) string { return Points(share) + "\u00a0%" }

// Points is a percentage without its sign. It has two digits of the share or of what it lacks, so 99.96 is not taken for all.
func Points(share float64) string {
	digits := 2
	if lack := 1 - share; lack > 1e-9 && lack < 0.1 {
		digits = 1 - int(math.Floor(math.Log10(lack)))
	} else if lack < 0 {
		digits = 3
	}
	return Digits(100*share, digits)
}

// Score writes a score or a threshold.
func Score(s *core.Score) string {
	switch {
	case s == nil:
		return "none"
	case *s >= decide.Never:
		return "never"
	default:
		return Digits(float64(*s), 4)
	}
}

// Threshold has every digit, so that it can be typed again.
func Threshold(s core.Score) string {
	if s >= decide.Never {
		return "never"
	}
	return strconv.FormatFloat(float64(s), 'f', -1, 64)
}

// When writes a time in this machine's zone.
func When(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04:05 MST") }

// Bytes writes a size, as "1.5 GB".
func Bytes(n int64) string { return humanize.Bytes(uint64(n)) }

// Plural writes "1 frame" or "1,200 frames".
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
