package tune

import (
	"fmt"
	"slices"

	"andon/decide"
	"andon/decide/tune/interval"
	"andon/internal/core"
)

// Analyse answers a question about rows. The same rows always give the same report. Its errors
// are all core.ErrInvalid.
func Analyse(rows Rows, q Question) (*Report, error) {
	p, err := pose(rows, q)
	if err != nil {
		return nil, err
	}
	l := newLadder(p.points, allFolds, p.rows, exact)
	if !q.TrustDirection && p.inverted(l) {
		return nil, core.Invalid(ErrInverted)
	}
	segments, err := p.segment(rows)
	if err != nil {
		return nil, err
	}
	r := p.describe(l)
	r.Weighted, r.Findings = len(rows.Weight) > 0, slices.Concat(rows.Findings, check(rows, p.sample))

	best, feasible := p.search(l, tally{})
	var counted *tally
	if r.Feasible = feasible; feasible {
		counted = p.recommend(r, rows, segments, l.thresholds(best))
		r.Crossover, r.Dominant, r.Boundary = p.crossover(counted), dominant(r.Policy.Outcome), p.boundary(counted)
		r.Slope = p.slope(l, best)
	}
	p.advise(r)
	r.Binding, r.Evidence = p.binding(l), p.evidence(l, feasible)

	outline := newLadder(p.points, allFolds, p.rows, coarse)
	r.Sensitivity, r.Curve = p.sensitivity(outline, r.Advice, counted, new(l.tally(best))), p.curve(l, best)
	if len(q.Current) > 0 {
		if err := p.compare(r, rows); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func pose(rows Rows, q Question) (problem, error) {
	if err := q.Validate(); err != nil {
		return problem{}, err
	}
	s, err := newSample(rows, q.DefectRate)
	return newProblem(s, q), err
}

// describe starts a report with what does not depend on any threshold.
func (p problem) describe(l ladder) *Report {
	return &Report{
		Version:          ReportVersion,
		Question:         p.Question,
		Rows:             len(p.points),
		DefectRows:       p.rows[defect],
		Parts:            p.parts(),
		Defects:          p.total[defect].sum,
		DefectRate:       p.defectRate(),
		CanInspectAll:    p.canInspectAll(),
		CostPer1000:      map[Option]float64{NoInspection: 1000 * p.anchorCost(NoInspection), InspectAll: 1000 * p.anchorCost(InspectAll)},
		AveragePrecision: l.averagePrecision(),
		Triage:           p.triage(l),
		Calibration:      slices.DeleteFunc(p.bands(l, calibrationBands), func(b Band) bool { return b.Parts == 0 }),
		Histogram:        p.bands(l, histogramBands),
	}
}

// recommend adds the policy to the report, and returns its tally.
func (p problem) recommend(r *Report, rows Rows, segments segments, common decide.Thresholds) *tally {
	folding, trials := p.split(rows)
	final, heldOut := p.plans(segments, common, p.rechoose(trials))
	var counted tally
	for _, point := range p.points {
		counted.count(point, final[point.segment])
	}
	r.Policy = &Policy{Thresholds: common, Outcome: p.outcome(&counted), When: segments.lines(final)}
	r.CostPer1000[UsePolicy] = r.Policy.CostPer1000.Value
	r.Segments = p.segmentReports(rows, segments, final, heldOut)
	r.Breakdown = p.breakdown(rows, final)
	r.Findings = append(r.Findings, foldFindings(rows, folding, len(trials))...)
	if len(trials) == 0 {
		return &counted
	}
	unseen := p.heldOut(&heldOut.plans)
	r.SegmentSaving = 1000 * heldOut.total.sum / p.parts()
	r.OutOfSample = &OutOfSample{folding, len(trials), p.outcome(&unseen), map[Option]interval.Estimate{
		NoInspection: p.saving(&unseen, NoInspection),
		InspectAll:   p.saving(&unseen, InspectAll),
	}}
	r.Policy.allowFor(r.OutOfSample.Outcome)
	return &counted
}

func foldFindings(rows Rows, way Folding, trials int) (findings []Finding) {
	const text = "Thresholds could not be tested on %s: %s. The cost out of sample may be too low."
	if trials > 0 && rows.column(LotColumn) != nil && !way.ByLot {
		findings = append(findings, Finding{WeakFolds, fmt.Sprintf(text, "lots that they had not seen", "too few lots hold defects and good parts")})
	}
	if trials > 0 && len(rows.Time) > 0 && !way.ByTime {
		findings = append(findings, Finding{WeakFolds, fmt.Sprintf(text, "later parts only", "some rows have no time, or defects and good parts are not both spread over the period")})
	}
	return findings
}
