package scores

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/table"
)

const (
	maxCostsBytes = 64 << 10
	costsVersion  = 1
)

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
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxCostsBytes+1))
	if err != nil {
		return tune.Question{}, err
	}
	q, err := parseCosts(strings.NewReplacer("\r\n", "\n", "\u00a0", " ").Replace(string(text)))
	return q, core.Invalid(err)
}

func parseCosts(text string) (q tune.Question, err error) {
	if len(text) > maxCostsBytes || strings.Count(text, "[")+strings.Count(text, "{") > 1000 {
		return q, fmt.Errorf("a costs file holds at most %d kB and 1,000 brackets", maxCostsBytes>>10)
	}
	if err := screen(text); err != nil {
		return q, err
	}
	var file costsFile
	if err := yaml.UnmarshalWithOptions([]byte(text), &file, yaml.Strict()); err != nil {
		if errors.As(err, new(*yaml.UnknownFieldError)) {
			return q, fmt.Errorf("%s; keys are in lower case, and docs/tune.md lists them", yaml.FormatError(err, false, false))
		}
		return q, errors.New(yaml.FormatError(err, false, false))
	}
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

// screen refuses what YAML allows and a reader of costs would get wrong: a key left without a
// value, a second document, and aliases, by which a small file can stand for a huge one.
func screen(text string) error {
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return errors.New(yaml.FormatError(err, false, false))
	}
	documents := 0
	for _, document := range file.Docs {
		if document.Body == nil {
			continue
		}
		if documents++; documents > 1 {
			return errors.New("a costs file is one document; remove the --- between its parts")
		}
		for _, alias := range ast.Filter(ast.AliasType, document.Body) {
			return fmt.Errorf("line %d: write the value out in place of the alias", alias.GetToken().Position.Line)
		}
		for _, node := range ast.Filter(ast.MappingValueType, document.Body) {
			pair := node.(*ast.MappingValueNode)
			if key := pair.Key.GetToken(); pair.Value.Type() == ast.NullType && !slices.Contains([]string{"name", "source", "currency"}, key.Value) {
				return fmt.Errorf("line %d: %.40q has no value; give it one or remove it. Within { }, a decimal comma needs quotes", key.Position.Line, key.Value)
			}
		}
	}
	return nil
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

func (f *figure) UnmarshalYAML(node ast.Node) (err error) {
	token := node.GetToken()
	if _, ok := node.(ast.ScalarNode); !ok {
		return fmt.Errorf("line %d: a number is expected here", token.Position.Line)
	}
	f.text = strings.TrimSpace(token.Value)
	if f.value, err = loneNumber(f.text); err != nil {
		return fmt.Errorf("line %d: %w", token.Position.Line, err)
	}
	return nil
}

// loneNumber has no column of other numbers to show which mark is the decimal one.
func loneNumber(text string) (float64, error) {
	value, err := table.Number(text, table.AnyDecimal)
	// To half of the world, 5.000 is five thousand.
	if asThousands, _ := table.Number(text, table.DecimalComma); errors.Is(err, table.ErrWhichDecimal) || err == nil && asThousands != value {
		return 0, fmt.Errorf("%.40q could be thousands or a fraction; write it as 5000, or with other than three decimals", text)
	} else if err != nil {
		return 0, fmt.Errorf("%w; write it without a unit, as in 8.80", err)
	}
	return value, nil
}
