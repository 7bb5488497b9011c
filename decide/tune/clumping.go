package tune

// clumping is the design effect of lots: parts of one lot share their material and settings, so a
// thousand rows from five lots say less than a thousand from five hundred. Each factor is at least 1.
type clumping struct {
	within  [classes]float64 // for shares of one class
	overall [classes]float64 // for figures that depend on the defect rate too
}

// minLots is the fewest from which the spread between lots can be told at all.
const minLots = 5

// measureClumping asks whether lots differ in the scores on either side of a typical threshold.
// The factor must not depend on the threshold under test, or the search could shop for a low one.
func (s *sample) measureClumping(lots *Column) clumping {
	if lots == nil || len(lots.Values) < minLots {
		return clumping{[classes]float64{1, 1}, [classes]float64{1, 1}}
	}
	typical := s.quantile(defect, 0.25)
	// The three questions: is a good part above it, is a defect above it, is a part a defect?
	const rate = classes
	byLot := make([][classes + 1]yesNo, len(lots.Values))
	for _, p := range s.points {
		if lot := lots.Index[p.row]; lots.Values[lot] != "" {
			byLot[lot][p.class].add(p.score >= typical, p.weight)
			byLot[lot][rate].add(p.class == defect, p.weight)
		}
	}
	var effect [classes + 1]float64
	for question := range effect {
		var all yesNo
		for _, lot := range byLot {
			all = yesNo{all.yes.plus(lot[question].yes), all.no.plus(lot[question].no)}
		}
		share := ratio(all.yes.sum, all.yes.sum+all.no.sum)
		var between, seen float64
		for _, lot := range byLot {
			if l := lot[question]; l.yes.sum+l.no.sum > 0 {
				excess := l.yes.sum*(1-share) - l.no.sum*share
				between, seen = between+excess*excess, seen+1
			}
		}
		independent := all.yes.squares*(1-share)*(1-share) + all.no.squares*share*share
		effect[question] = max(1, ratio(between*seen, independent*(seen-1)))
	}
	return clumping{
		within:  [classes]float64{effect[good], effect[defect]},
		overall: [classes]float64{effect[good], max(effect[defect], effect[rate])},
	}
}

type yesNo struct{ yes, no mass }

func (c *yesNo) add(yes bool, weight float64) {
	if yes {
		c.yes.add(weight)
	} else {
		c.no.add(weight)
	}
}

// quantile is the score that a share of one class lies below.
func (s *sample) quantile(class uint8, share float64) (score float64) {
	above := (1 - share) * s.total[class].sum
	for _, p := range s.points {
		if p.class != class {
			continue
		}
		if score, above = p.score, above-p.weight; above <= 0 {
			break
		}
	}
	return score
}
