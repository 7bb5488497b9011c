package tune

import "andon/internal/core"

// Price is the cost of one part with a verdict. A part that could not be judged needs a look, as one in review does.
func (c Costs) Price(label core.Label, verdict core.Verdict) float64 {
	byVerdict := c.prices()[classOfLabel(label)]
	switch verdict {
	case core.Pass:
		return byVerdict[pass]
	case core.Reject:
		return byVerdict[reject]
	default:
		return byVerdict[review]
	}
}

// AnchorPrice is the cost of one part under NoInspection or InspectAll.
func (c Costs) AnchorPrice(label core.Label, anchor Option) float64 {
	return c.anchorPrices(anchor)[classOfLabel(label)][pass]
}

func classOfLabel(label core.Label) int {
	if label == core.Defect {
		return defect
	}
	return good
}
