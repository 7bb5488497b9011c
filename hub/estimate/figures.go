package estimate

import (
	"andon/decide/tune/interval"
	"andon/internal/core"
)

// Counts are exact.
type Counts struct {
	Inspections int64                  `json:"inspections"`
	Verdicts    map[core.Verdict]int64 `json:"verdicts"`
	Labelled    int64                  `json:"labelled"`
	Unsure      int64                  `json:"unsure"`
	// These two are the overrides: all known cases, whether or not they are part of the sample.
	KnownEscapes     int64 `json:"known_escapes"`
	KnownFalseAlarms int64 `json:"known_false_alarms"`
}

// Count adds up cells.
func Count(cells []Cell) Counts {
	counts := Counts{Verdicts: map[core.Verdict]int64{}}
	for _, v := range core.Verdicts {
		counts.Verdicts[v] = 0
	}
	for _, c := range cells {
		counts.Inspections += c.N
		counts.Verdicts[c.Verdict] += c.N
		if c.answered() {
			counts.Labelled += c.N
		} else if c.Label != "" {
			counts.Unsure += c.N
		}
		if c.Label.Overrides(c.Verdict) && c.Verdict == core.Pass {
			counts.KnownEscapes += c.N
		} else if c.Label.Overrides(c.Verdict) {
			counts.KnownFalseAlarms += c.N
		}
	}
	return counts
}

// Overrides are the labels that contradict their verdict.
func (c Counts) Overrides() int64 { return c.KnownEscapes + c.KnownFalseAlarms }

// Share is that of the inspections with a verdict.
func (c Counts) Share(v core.Verdict) float64 {
	return float64(c.Verdicts[v]) / float64(max(c.Inspections, 1))
}

// Rate is part of whole, each counted once. It is nil for an empty whole.
func Rate(part, whole int64) *interval.Estimate {
	if whole == 0 {
		return nil
	}
	each := func(n int64) interval.Count { return interval.Count{Sum: float64(n), Variance: float64(n), Unseen: 1} }
	return new(interval.Share(each(part), each(whole-part)))
}

// Exceeds reports whether a rate is half as high again as another, at the least that their
// intervals allow. Size decides, since with enough parts any difference is significant.
func Exceeds(rate, other *interval.Estimate) bool {
	return rate != nil && other != nil && rate.Low > 1.5*other.High
}

// Figures are what the sample says of all parts. Each is nil where it is unknown.
type Figures struct {
	// Audits counts the passed parts in the sample, and AuditedEscapes the defects among them.
	Audits         int64 `json:"audits"`
	AuditedEscapes int64 `json:"audited_escapes"`
	// EscapeRate is the share of all defects that passed. Recall is the rest.
	EscapeRate        *interval.Estimate `json:"escape_rate"`
	Recall            *interval.Estimate `json:"recall"`
	EscapesPerMillion *interval.Estimate `json:"escapes_per_million_passed"`
	Precision         *interval.Estimate `json:"precision"` // over reviews and rejects
	// Lack says why the escape rate is unknown, and what to do.
	Lack string `json:"unknown_because,omitempty"`
	Bill *Bill  `json:"cost_per_1000"`
}

// split is the estimated number of good and of defective parts with one verdict.
type split struct{ good, defect interval.Count }

func (s split) all() interval.Count { return s.good.Plus(s.defect) }

// known is a count of the split, given that their sum is known exactly.
func (s split) known(c interval.Count) interval.Count {
	if c.Sum == 0 {
		return c
	}
	return c.Within(s.all())
}

// Estimate works out the figures of one rule. costs may be nil.
func Estimate(cells []Cell, costs *Costs) Figures {
	weights, splits := Weigh(cells), map[core.Verdict]split{}
	f := Figures{Lack: weights.Lack()}
	for _, c := range cells {
		weight := weights.Of(c)
		if weight == 0 {
			continue
		}
		s, count := splits[c.Verdict], interval.Count{Sum: float64(c.N), Variance: float64(c.N), Unseen: 1}.Times(weight)
		good, defect := count, interval.Count{Unseen: weight}
		if c.Label == core.Defect {
			good, defect = defect, good
		}
		splits[c.Verdict] = split{s.good.Plus(good), s.defect.Plus(defect)}
		if c.Verdict == core.Pass {
			if f.Audits += c.N; c.Label == core.Defect {
				f.AuditedEscapes += c.N
			}
		}
	}
	pass, review, reject := splits[core.Pass], splits[core.Review], splits[core.Reject]
	if f.Audits > 0 {
		f.EscapesPerMillion = new(interval.Share(pass.defect, pass.good).Times(1e6))
	}
	if weights.alarmsKnown() && review.all().Sum+reject.all().Sum > 0 {
		f.Precision = new(interval.Share(review.defect.Plus(reject.defect), review.good.Plus(reject.good)))
	}
	if f.Lack != "" {
		return f
	}
	if costs != nil && pass.all().Sum+review.all().Sum+reject.all().Sum > 0 {
		f.Bill = new(costs.bill(pass, review, reject))
	}
	caught := review.known(review.defect).Plus(reject.known(reject.defect))
	if caught.Sum+pass.defect.Sum == 0 {
		f.Lack = "The sample holds no defect yet, so no share of defects can be given."
		return f
	}
	f.EscapeRate = new(interval.Share(pass.defect, caught))
	f.Recall = new(f.EscapeRate.Complement())
	return f
}
