package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml/ast"

	"andon/decide"
	"andon/internal/core"
	"andon/internal/strictyaml"
)

// Duration is written with its unit: 500ms, 2s, 10m.
type Duration time.Duration

// UnmarshalYAML refuses a bare number other than 0, whose unit would be a guess.
func (d *Duration) UnmarshalYAML(unmarshal func(any) error) error {
	return strictyaml.Scalar(unmarshal, func(text string) error {
		parsed, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		if err != nil || parsed < 0 {
			return fmt.Errorf("%.40q is not a length of time; write it with its unit, as 500ms, 2s, 10m or 1h", text)
		}
		*d = Duration(parsed)
		return nil
	})
}

// Size is a number of bytes, written as 128kB, 500MB or 2GiB.
type Size int64

// UnmarshalYAML refuses a comma, which is a decimal point to some and a separator to others.
func (s *Size) UnmarshalYAML(unmarshal func(any) error) error {
	return strictyaml.Scalar(unmarshal, func(text string) error {
		parsed, err := humanize.ParseBytes(text)
		if err != nil || parsed > math.MaxInt64/4 || strings.Contains(text, ",") {
			return fmt.Errorf("%.40q is not a size; write it as 128kB, 500MB or 1.5GB", text)
		}
		*s = Size(parsed)
		return nil
	})
}

// TimeOfDay is the time since midnight, written as 22:00.
type TimeOfDay time.Duration

// UnmarshalYAML takes 24:00 for midnight too.
func (t *TimeOfDay) UnmarshalYAML(unmarshal func(any) error) error {
	return strictyaml.Scalar(unmarshal, func(text string) error {
		parsed, err := time.Parse("15:04", strings.Replace(text, "24:00", "00:00", 1))
		if err != nil {
			return fmt.Errorf("%.40q is not a time of day; write it as 06:00 or 22:30", text)
		}
		*t = TimeOfDay(time.Duration(parsed.Hour())*time.Hour + time.Duration(parsed.Minute())*time.Minute)
		return nil
	})
}

// Weekday is written as its English name, or at least the first three letters.
type Weekday time.Weekday

// UnmarshalYAML takes any letter case.
func (w *Weekday) UnmarshalYAML(unmarshal func(any) error) error {
	return strictyaml.Scalar(unmarshal, func(text string) error {
		for day := time.Sunday; day <= time.Saturday; day++ {
			if len(text) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), strings.ToLower(text)) {
				*w = Weekday(day)
				return nil
			}
		}
		return fmt.Errorf("%.40q is not a day; list them as [mon, tue, wed, thu, fri, sat, sun]", text)
	})
}

// checked places a problem, if there is one, at the line of the value.
func checked(unmarshal func(any) error, problem error) error {
	var node ast.Node
	if problem == nil || unmarshal(&node) != nil {
		return problem
	}
	return strictyaml.Fault(node, problem)
}

// Range is written as [lowest, highest].
type Range decide.Range

// UnmarshalYAML insists on two numbers in order.
func (r *Range) UnmarshalYAML(unmarshal func(any) error) error {
	var ends []float64
	if unmarshal(&ends) != nil || len(ends) != 2 || !(ends[0] <= ends[1]) {
		return checked(unmarshal, errors.New("write a bound as [lowest, highest]"))
	}
	*r = Range(ends)
	return nil
}

// Zone is written as [x1, y1, x2, y2], or as a list of [x, y] corners.
type Zone core.Zone

const maxCorners = 256

// UnmarshalYAML insists on fractions of the frame that enclose some area.
func (z *Zone) UnmarshalYAML(unmarshal func(any) error) error {
	var (
		box     []float64
		corners [][]float64
	)
	if unmarshal(&box) == nil && len(box) == 4 {
		if box[0] >= box[2] || box[1] >= box[3] {
			return checked(unmarshal, errors.New("a rectangle is [left, top, right, bottom], not a width and height: right must be greater than left, and bottom greater than top"))
		}
		*z = Zone(core.Rectangle(box[0], box[1], box[2], box[3]))
	} else if unmarshal(&corners) == nil && len(corners) >= 3 && len(corners) <= maxCorners && !slices.ContainsFunc(corners, func(c []float64) bool { return len(c) != 2 }) {
		*z = make(Zone, len(corners))
		for i, corner := range corners {
			(*z)[i] = core.Point(corner)
		}
	} else {
		return checked(unmarshal, fmt.Errorf("write an area as [x1, y1, x2, y2], or as 3 to %d corners: [[x, y], [x, y], [x, y]]; masks is a list of such areas", maxCorners))
	}
	return checked(unmarshal, z.validate())
}

func (z Zone) validate() error {
	area := 0.0
	for i, p := range z {
		if !(p[0] >= 0 && p[0] <= 1 && p[1] >= 0 && p[1] <= 1) {
			return fmt.Errorf("corner %v is outside the frame; give fractions of its width and height, from 0 to 1, not pixels", p)
		}
		next := z[(i+1)%len(z)]
		area += p[0]*next[1] - next[0]*p[1]
	}
	if math.Abs(area) < 1e-9 {
		return errors.New("the corners enclose no area; list them in order around the edge")
	}
	return nil
}

// When is a line of thresholds, with a class or any context keys as its conditions.
type When decide.Line

// UnmarshalYAML checks the line as that of a pushed policy is checked.
func (w *When) UnmarshalYAML(unmarshal func(any) error) error {
	var (
		conditions core.Context
		thresholds [2]*core.Score
	)
	if err := unmarshal(&conditions); err != nil {
		return err
	}
	for i, key := range []core.ContextKey{"review_at", "reject_at"} {
		if text, given := conditions[key]; given {
			number, err := strconv.ParseFloat(text, 64)
			if err != nil {
				return checked(unmarshal, fmt.Errorf("%s %.40q is not a number such as 0.35", key, text))
			}
			thresholds[i] = new(core.Score(number))
			delete(conditions, key)
		}
	}
	class := conditions["class"]
	delete(conditions, "class")
	line, err := decide.NewLine(class, conditions, thresholds[0], thresholds[1])
	*w = When(line)
	return checked(unmarshal, err)
}
