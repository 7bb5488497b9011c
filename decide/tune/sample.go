package tune

import (
	"cmp"
	"slices"

	"andon/decide/tune/interval"
	"andon/internal/core"
)

// point is a row with its final weight.
type point struct {
	score, weight float64
	row           int32
	segment       uint16
	class, fold   uint8
}

// sample is the rows as the line would see them.
type sample struct {
	points []point // by falling score
	rows   [classes]int
	total  [classes]mass
	// scale is the part of each class's weights that does not come from how scores were sampled.
	scale [classes]float64
	// heavy is the sampling weight of a passed part. An escape that the sample missed would have it.
	heavy float64
	// rateKnown is set where the defect rate is given, and so adds no uncertainty.
	rateKnown bool
	// clumping multiplies variances, where parts of one lot are alike.
	clumping clumping
}

func newSample(rows Rows, defectRate float64) (*sample, error) {
	if err := rows.validate(); err != nil {
		return nil, core.Invalid(err)
	}
	if defectRate == 0 && len(rows.Weight) == 0 {
		return nil, core.Invalid(ErrNoDefectRate)
	}
	order := make([]keyed, len(rows.Score))
	for row, score := range rows.Score {
		order[row] = keyed{fallingKey(score), int32(row), rows.class(row)}
	}
	s := &sample{points: make([]point, len(order)), scale: [classes]float64{1, 1}, heavy: 1}
	for i, item := range sortKeyed(order) {
		p := point{score: scoreOf(item.key), weight: 1, row: item.row, class: item.class}
		if len(rows.Weight) > 0 {
			p.weight = rows.Weight[item.row]
		}
		s.points[i] = p
		s.rows[p.class]++
		s.total[p.class].add(p.weight)
	}
	if len(rows.Weight) > 0 {
		s.readDesign()
	}
	if defectRate > 0 {
		s.reweight(defectRate)
	}
	s.clumping = s.measureClumping(rows.column(LotColumn))
	return s, nil
}

// readDesign tells an audit, whose weights follow the score, from a set in which each class was
// sampled at a rate of its own. Only in an audit can an unseen escape be as heavy as a good part.
func (s *sample) readDesign() {
	var weight [classes]float64
	var cubes float64
	byClass := true
	for _, p := range s.points {
		weight[p.class] = cmp.Or(weight[p.class], p.weight)
		byClass = byClass && p.weight == weight[p.class]
		cubes += p.weight * p.weight * p.weight
	}
	if byClass && s.quantile(good, 1) >= s.quantile(defect, 0) {
		s.scale = weight
		return
	}
	// This mean leans to the heaviest weights without being at the mercy of a single row.
	s.heavy = cubes / (s.total[good].squares + s.total[defect].squares)
}

// reweight gives the classes the line's proportions, and keeps the total.
func (s *sample) reweight(defectRate float64) {
	parts := s.parts()
	factor := [classes]float64{good: parts * (1 - defectRate) / s.total[good].sum, defect: parts * defectRate / s.total[defect].sum}
	s.total, s.rateKnown = [classes]mass{}, true
	for i := range s.points {
		p := &s.points[i]
		p.weight *= factor[p.class]
		s.total[p.class].add(p.weight)
	}
	s.scale[good] *= factor[good]
	s.scale[defect] *= factor[defect]
}

func (s *sample) parts() float64 { return s.total[good].sum + s.total[defect].sum }

func (s *sample) defectRate() float64 { return s.total[defect].sum / s.parts() }

// counts prepares a tally for package interval.
func (s *sample) counts(t *tally, clumping [classes]float64) (counts [classes][verdicts]interval.Count) {
	for verdict := range verdicts {
		unseen := s.heavy
		if verdict != pass {
			var raw mass
			for class, scale := range s.scale {
				raw = raw.plus(mass{t[class][verdict].sum / scale, t[class][verdict].squares / scale / scale})
			}
			unseen = ratio(raw.squares, raw.sum)
		}
		for class := range classes {
			m := t[class][verdict]
			counts[class][verdict] = interval.Count{Sum: m.sum, Variance: max(m.squares, 0) * clumping[class], Unseen: unseen * s.scale[class] * clumping[class]}
		}
	}
	return counts
}

// mean estimates the price of a part on the line.
func (s *sample) mean(t *tally, price prices) interval.Estimate {
	value, clumping := price.of(t)/t.parts(), s.clumping.overall
	centre := [classes]float64{value, value}
	if s.rateKnown {
		clumping = s.clumping.within
		for class := range classes {
			var only tally
			only[class] = t[class]
			centre[class] = ratio(price.of(&only), only.parts())
		}
	}
	var terms []interval.Term
	for class, counts := range s.counts(t, clumping) {
		for verdict, count := range counts {
			terms = append(terms, interval.Term{Count: count, Price: (price[class][verdict] - centre[class]) / t.parts()})
		}
	}
	below, above := interval.Margins(terms)
	all := slices.Concat(price[good][:], price[defect][:])
	return interval.Estimate{Value: value, Low: max(value-below, slices.Min(all)), High: min(value+above, slices.Max(all))}
}
