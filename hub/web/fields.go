package web

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/table"
)

// fields reads a request's query and form, and remembers the first that is wrong.
type fields struct {
	r   *http.Request
	err error
}

func (f *fields) fail(format string, args ...any) {
	f.err = cmp.Or(f.err, core.Invalidf(format, args...))
}

func (f *fields) text(name string) string { return strings.TrimSpace(f.r.FormValue(name)) }

// oneOf also allows nothing.
func oneOf[T ~string](f *fields, name string, allowed ...T) T {
	value := T(strings.ToLower(f.text(name)))
	if value != "" && !slices.Contains(allowed, value) {
		f.fail("%s must be one of %v", name, allowed)
	}
	return value
}

func (f *fields) flag(name string) bool { return oneOf(f, name, "true", "false") == "true" }

// number takes 8,80 and 15 % too. It is nil for an empty field.
func (f *fields) number(name string) *float64 { return f.numberOf(name, f.text(name)) }

func (f *fields) numberOf(name, text string) *float64 {
	if text == "" {
		return nil
	}
	value, err := table.Number(text, table.AnyDecimal)
	if err != nil {
		f.fail("%s: %w", strings.ReplaceAll(name, "_", " "), err)
	}
	return &value
}

// percentage reads a field that the page marks as in per cent, and returns a share.
func (f *fields) percentage(name string) *float64 {
	value := f.numberOf(name, strings.TrimRight(f.text(name), " %"))
	if value == nil {
		return nil
	} else if *value < 0 || *value > 100 {
		f.fail("%s must be from 0 to 100 %%", strings.ReplaceAll(name, "_", " "))
	}
	return new(*value / 100)
}

func (f *fields) whole(name string, fallback, most int64) int64 {
	if f.text(name) == "" {
		return fallback
	}
	value, err := strconv.ParseInt(f.text(name), 10, 64)
	if err != nil || value < 0 || value > most {
		f.fail("%s must be a whole number from 0 to %d", name, most)
		return fallback
	}
	return value
}

// moment takes a day in the hub's zone to mean its start, some days later.
func (f *fields) moment(name string, daysLater int) time.Time {
	text := f.text(name)
	moment, err := time.ParseInLocation(time.DateOnly, text, time.Local)
	if err == nil {
		moment = moment.AddDate(0, 0, daysLater)
	} else if moment, err = time.Parse(time.RFC3339, text); text == "" {
		return time.Time{}
	}
	if err != nil || moment.Before(store.Earliest) || moment.After(store.Latest) {
		f.fail("%s must be a day such as 2027-01-31, or a time such as 2027-01-31T06:00:00Z", name)
	}
	return moment
}

type period struct {
	Name, Text string
	length     time.Duration
}

var periods = []period{
	{"24h", "Last 24 hours", 24 * time.Hour}, {"7d", "Last 7 days", 7 * 24 * time.Hour},
	{"30d", "Last 30 days", 30 * 24 * time.Hour}, {"90d", "Last 90 days", 90 * 24 * time.Hour}, {"all", "All time", 0},
}

// since reads the period, and returns its name and its start.
func (f *fields) since(fallback string) (string, time.Time) {
	name := cmp.Or(f.text("period"), fallback)
	i := slices.IndexFunc(periods, func(p period) bool { return p.Name == name })
	if i < 0 {
		f.fail("period must be 24h, 7d, 30d, 90d or all")
	}
	if i < 0 || periods[i].length == 0 {
		return name, time.Time{}
	}
	return name, time.Now().Add(-periods[i].length).Truncate(time.Hour).UTC()
}

// filter lets from and to outrank the period.
func (f *fields) filter(fallback string) (filter store.Filter, period string) {
	filter = store.Filter{
		From: f.moment("from", 0), To: f.moment("to", 1),
		Station: f.text("station"), Rule: f.text("rule"), SKU: f.text("sku"), Shift: f.text("shift"), Lot: f.text("lot"), Part: f.text("part"),
		Verdict: oneOf(f, "verdict", core.Verdicts...), Label: oneOf(f, "label", core.Good, core.Defect, store.Unsure),
		Flagged: f.flag("flagged"), Overridden: f.flag("overridden"), Disputed: f.flag("disputed"), Framed: f.flag("has_frame"),
	}
	period, since := f.since(fallback)
	if filter.From.IsZero() && filter.To.IsZero() {
		filter.From = since
	} else if !filter.To.IsZero() && !filter.From.Before(filter.To) {
		f.fail("the period ends before it begins; swap from and to")
	}
	return filter, period
}

// upload is the form's field "file".
func upload(r *http.Request) (io.ReadCloser, error) {
	file, _, err := r.FormFile("file")
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge {
		err = core.Invalidf("choose a file to import")
	}
	return file, err
}
