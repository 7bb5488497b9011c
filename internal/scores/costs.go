package scores

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/strictyaml"
	"andon/internal/table"
)

const costsVersion = 1

var costsFormat = strictyaml.Format{MaxBytes: 64 << 10, Literal: true, MayBeBlank: []string{"name", "source", "currency"}}

type costsFile struct {
	Version        *figure    `yaml:"version"`
	Currency       string     `yaml:"currency"`
	Escape         costTerms  `yaml:"escape"`
	FalseAlarm     costTerms  `yaml:"false_alarm"`
	Catch          costTerms  `yaml:"catch"`
	Review         costTerms  `yaml:"review"`
	Inspection     costTerms  `yaml:"inspection"`
	ReviewMissRate figure     `yaml:"review_miss_rate"`
	PartsPerHour   figure     `yaml:"parts_per_hour"`
	Queue          *costQueue `yaml:"queue"`
}

type costTerm struct {
	Name      string  `yaml:"name"`
	Cost      *figure `yaml:"cost"`
	Minutes   *figure `yaml:"minutes"`
	PerMinute *figure `yaml:"per_minute"`
	Share     *figure `yaml:"share"`
	Source    string  `yaml:"source"`
}

type costQueue struct {
	Reviewers     *figure `yaml:"reviewers"`
	Minutes       *figure `yaml:"minutes"`
	WaitPerMinute *figure `yaml:"wait_per_minute"`
	Source        string  `yaml:"source"`
}

// ReadCosts reads a costs file in YAML or JSON into a question. Flags may still complete it, so it
// is not validated as a whole.
func ReadCosts(r io.Reader) (tune.Question, error) {
	text, err := io.ReadAll(io.LimitReader(r, int64(costsFormat.MaxBytes)+1))
	if err != nil {
		return tune.Question{}, err
	}
	if len(text) <= costsFormat.MaxBytes { // else it was cut short, and must stay too large
		if text, err = strictyaml.Text(text); err != nil {
			return tune.Question{}, core.Invalid(err)
		}
		text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" ")) // as pasted from a document
	}
	var file costsFile
	if _, err := strictyaml.DecodeAs(costsFormat, "", text, &file); err != nil {
		return tune.Question{}, err
	}
	q, err := file.question()
	return q, core.Invalid(err)
}

func (file costsFile) question() (q tune.Question, err error) {
	if file.Version != nil && file.Version.value != costsVersion {
		return q, fmt.Errorf("the file has version %s, and this program reads version %d", file.Version.text, costsVersion)
	}
	q.PartsPerHour = file.PartsPerHour.value
	q.Costs = tune.Costs{Currency: strings.TrimSpace(file.Currency), ReviewMissRate: file.ReviewMissRate.value}
	for i, terms := range []costTerms{file.Escape, file.FalseAlarm, file.Catch, file.Review, file.Inspection} {
		cost := q.Costs.Named(tune.CostNames[i])
		for n, written := range terms {
			term, err := written.term()
			if err != nil {
				return q, fmt.Errorf("%s, term %d: %w", tune.CostNames[i], n+1, err)
			}
			*cost = append(*cost, term)
		}
	}
	if queue := file.Queue; queue != nil {
		if queue.Reviewers == nil || queue.Minutes == nil || queue.WaitPerMinute == nil || queue.Reviewers.value != float64(int(queue.Reviewers.value)) {
			return q, errors.New("the queue needs a whole number of reviewers, the minutes for a part, and wait_per_minute")
		}
		q.Costs.Queue = &tune.Queue{Reviewers: int(queue.Reviewers.value), Minutes: queue.Minutes.value, WaitPerMinute: queue.WaitPerMinute.value, Source: queue.Source}
	}
	return q, nil
}

func (t costTerm) term() (tune.Term, error) {
	term := tune.Term{Name: strings.TrimSpace(t.Name), Source: strings.TrimSpace(t.Source), Share: cmp.Or(t.Share, &figure{value: 1}).value}
	if (t.Minutes == nil) != (t.PerMinute == nil) || t.Minutes == nil && t.Cost == nil {
		return term, errors.New("give a cost, or minutes with per_minute, or both")
	}
	for _, f := range []*figure{t.Cost, t.Minutes, t.PerMinute} {
		if f != nil && f.value < 0 {
			return term, fmt.Errorf("%s is negative", f.text)
		}
	}
	if t.Minutes != nil {
		term.Amount, term.Working = t.Minutes.value*t.PerMinute.value, fmt.Sprintf("%v min at %v", t.Minutes.value, t.PerMinute.value)
	}
	if t.Cost != nil {
		if term.Amount += t.Cost.value; t.Minutes != nil {
			term.Working += fmt.Sprintf(", plus %v", t.Cost.value)
		}
	}
	return term, nil
}

// costTerms is written as a number, as one term, or as a list of terms.
type costTerms []costTerm

func (c *costTerms) UnmarshalYAML(unmarshal func(any) error) error {
	var node ast.Node
	if err := unmarshal(&node); err != nil {
		return err
	}
	switch node.Type() {
	case ast.SequenceType:
		return unmarshal((*[]costTerm)(c))
	case ast.MappingType, ast.MappingValueType:
		*c = costTerms{{}}
		return unmarshal(&(*c)[0])
	default:
		*c = costTerms{{Cost: &figure{}}}
		return unmarshal((*c)[0].Cost)
	}
}

// figure is a number as a person types it.
type figure struct {
	text  string
	value float64
}

func (f *figure) UnmarshalYAML(unmarshal func(any) error) error {
	return strictyaml.Scalar(unmarshal, func(text string) (err error) {
		f.text = strings.TrimSpace(text)
		f.value, err = table.Amount(f.text)
		return err
	})
}
