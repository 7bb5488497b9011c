package tune

import "andon/internal/core"

// Price is the cost of one part with a verdict. A part that could not be judged needs a look, as one in review does.
func (c Costs) Price(label core.Label, verdict core.Verdict) float64 {
	byVerdict := c.prices()[good]
	if label == core.Defect {
		byVerdict = c.prices()[defect]
	}
	switch verdict {
	case core.Pass:
		return byVerdict[pass]
	case core.Reject:
		return byVerdict[reject]
	default:
		return byVerdict[review]
	}
}
