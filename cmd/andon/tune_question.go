package main

import (
	"errors"
	"fmt"
	"strings"

	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/scores"
	"andon/internal/table"
)

type tuneQuestionFlags struct {
	EscapeCost     *typedAmount `group:"Costs" placeholder:"N" help:"The cost of a defect that ships."`
	FalseAlarmCost *typedAmount `group:"Costs" placeholder:"N" help:"The cost of a good part that is rejected."`
	CatchCost      *typedAmount `group:"Costs" placeholder:"N" help:"The cost of a defect that is caught."`
	ReviewCost     *typedAmount `group:"Costs" placeholder:"N" help:"What it costs to have a person review a part. With it, there are two thresholds."`
	InspectionCost *typedAmount `group:"Costs" placeholder:"N" help:"What a look costs when every part is inspected, if not the same as a review or a false alarm."`
	ReviewMissRate *typedNumber `group:"Costs" placeholder:"SHARE" help:"The share of defects that people miss; 0 unless given."`
	Currency       string       `group:"Costs" placeholder:"EUR" help:"Shown beside amounts."`
	Costs          string       `group:"Costs" placeholder:"FILE" help:"A YAML file of costs, with their components and sources. Flags outrank it."`
	DefectRate     string       `group:"Costs" placeholder:"SHARE|sample" help:"The line's defect rate, or sample if the rows are production as it came. Needed unless the rows have weights."`

	MaxAlarmRate  *capacity    `group:"Limits" placeholder:"SHARE|N/h" help:"The most parts that may be flagged, as in 0.15, 15% or 90/h."`
	MaxReviewRate *capacity    `group:"Limits" placeholder:"SHARE|N/h" help:"The most parts that people can look at. Inspecting everything is then no option."`
	MinPrecision  *typedNumber `group:"Limits" placeholder:"SHARE" help:"The least share of alarms that must be real."`
	MaxEscapeRate *typedNumber `group:"Limits" placeholder:"SHARE" help:"The most defects that may escape, with 95% confidence."`
	PartsPerHour  *typedAmount `group:"Limits" placeholder:"N" help:"The line's speed, for limits per hour and for a review queue."`

	By string `placeholder:"COLUMN" help:"Give each sku, shift, class or other value thresholds of its own, where that pays."`
}

// typedNumber also takes 8,80 and 15%.
type typedNumber float64

func (n *typedNumber) UnmarshalText(text []byte) error {
	value, err := table.Number(string(text), table.AnyDecimal)
	if errors.Is(err, table.ErrWhichDecimal) {
		return fmt.Errorf("%w; write it without the comma, or with a decimal point", err)
	}
	*n = typedNumber(value)
	return err
}

// typedAmount is money or a count, of which 5.000 could be either five or five thousand.
type typedAmount float64

func (a *typedAmount) UnmarshalText(text []byte) error {
	value, err := table.Amount(string(text))
	*a = typedAmount(value)
	return err
}

// capacity is a share of all parts, or a count per hour.
type capacity struct {
	amount  typedAmount
	perHour bool
}

func (c *capacity) UnmarshalText(text []byte) error {
	amount, unit, perHour := strings.Cut(string(text), "/")
	if unit = strings.ToLower(strings.TrimSpace(unit)); perHour && unit != "h" && unit != "hr" && unit != "hour" {
		return fmt.Errorf("%q is neither a share, such as 15%%, nor a count per hour, such as 90/h", text)
	}
	c.perHour = perHour
	return c.amount.UnmarshalText([]byte(amount))
}

func (c *capacity) share(partsPerHour float64) (*float64, error) {
	switch {
	case c == nil:
		return nil, nil
	case !c.perHour:
		return new(float64(c.amount)), nil
	case partsPerHour == 0:
		return nil, core.Invalidf("a limit per hour needs the line's speed; give it with --parts-per-hour")
	case float64(c.amount) >= partsPerHour: // every part can be looked at
		return nil, nil
	}
	return new(float64(c.amount) / partsPerHour), nil
}

func (f tuneQuestionFlags) question() (q tune.Question, err error) {
	if f.Costs != "" {
		if q, err = readInput(f.Costs, scores.ReadCosts); err != nil {
			return q, err
		}
	}
	for name, flag := range map[tune.CostName]*typedAmount{
		tune.EscapeCost: f.EscapeCost, tune.FalseAlarmCost: f.FalseAlarmCost, tune.CatchCost: f.CatchCost,
		tune.ReviewCost: f.ReviewCost, tune.InspectionCost: f.InspectionCost,
	} {
		if flag != nil {
			*q.Costs.Named(name) = tune.Flat(float64(*flag))
		}
	}
	if q.Costs.Escape == nil || q.Costs.FalseAlarm == nil {
		return q, core.Invalidf("there are no default costs: give --escape-cost and --false-alarm-cost, or a --costs file with escape and false_alarm")
	}
	if f.ReviewMissRate != nil {
		q.Costs.ReviewMissRate = float64(*f.ReviewMissRate)
	}
	if f.PartsPerHour != nil {
		q.PartsPerHour = float64(*f.PartsPerHour)
	}
	if f.Currency != "" {
		q.Costs.Currency = f.Currency
	}
	q.By = scores.KeyName(f.By)
	q.Limits = tune.Limits{MinPrecision: (*float64)(f.MinPrecision), MaxEscapeRate: (*float64)(f.MaxEscapeRate)}
	if q.Limits.MaxAlarmRate, err = f.MaxAlarmRate.share(q.PartsPerHour); err != nil {
		return q, err
	}
	if q.Limits.MaxReviewRate, err = f.MaxReviewRate.share(q.PartsPerHour); err != nil {
		return q, err
	}
	if q.DefectRate, err = f.defectRate(); err != nil {
		return q, err
	}
	return q, q.Validate()
}

func (f tuneQuestionFlags) defectRate() (float64, error) {
	switch strings.ToLower(f.DefectRate) {
	case "":
		return 0, nil
	case "sample":
		return tune.AsSampled, nil
	}
	rate, err := table.Number(f.DefectRate, table.AnyDecimal)
	if err != nil || rate <= 0 || rate >= 1 {
		return 0, core.Invalidf("--defect-rate is %q; it must be a share between 0 and 1, such as 0.01 or 1%%, or the word sample", f.DefectRate)
	}
	return rate, nil
}
