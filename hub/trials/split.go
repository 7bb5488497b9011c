package trials

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"andon/decide"
	"andon/decide/tune"
	"andon/decide/tune/interval"
	"andon/hub/estimate"
	"andon/hub/store"
	"andon/internal/core"
)

// The fewest units on each side from which their spread can be judged.
const (
	leastLots     = 5
	leastStations = 2
)

// Arm is one side of an A/B trial. Its units are lots or stations.
type Arm struct {
	Candidate bool               `json:"candidate"`
	Units     int                `json:"units"`
	Parts     int64              `json:"parts"`
	Alarms    int64              `json:"alarms"`
	Reviews   int64              `json:"reviews"` // among the alarms
	Labels    int64              `json:"labels"`
	Escapes   int64              `json:"escapes"` // among the labels
	Cost      *interval.Estimate `json:"cost_per_1000"`

	lack string
}

// AlarmRate is the share of its parts that did not pass.
func (a Arm) AlarmRate() float64 { return float64(a.Alarms) / float64(max(a.Parts, 1)) }

func splitResult(costs tune.Costs, mode decide.TrialMode, cells []store.TrialCell) (r Result) {
	unitOf, noun, least := func(c store.TrialCell) string { return c.Lot }, "lots", leastLots
	if mode == decide.ByStation {
		unitOf, noun, least = func(c store.TrialCell) string { return c.Station }, "stations", leastStations
	}
	for _, candidate := range []bool{false, true} {
		arm := price(costs, slices.DeleteFunc(slices.Clone(cells), func(c store.TrialCell) bool { return c.Candidate != candidate }), unitOf)
		if arm.Candidate = candidate; arm.lack != "" {
			r.Lack = arm.lack
		}
		r.Arms = append(r.Arms, arm)
	}
	own, tried := r.Arms[0], r.Arms[1]
	if min(own.Units, tried.Units) < least {
		r.Lack = fmt.Sprintf("Each side needs at least %d %s, however many parts those hold. The rule has had %d, and the candidate %d.", least, noun, own.Units, tried.Units)
	} else if r.Lack == "" {
		saving := own.Cost.Value - tried.Cost.Value
		r.Saving = &interval.Estimate{
			Value: saving,
			Low:   saving - math.Hypot(own.Cost.Value-own.Cost.Low, tried.Cost.High-tried.Cost.Value),
			High:  saving + math.Hypot(own.Cost.High-own.Cost.Value, tried.Cost.Value-tried.Cost.Low),
		}
	}
	return r
}

// A lane is the parts of one verdict on one station. How many there are is known, and the share of
// defects among them comes from the labels.
type lane struct {
	station string
	verdict core.Verdict
}

type sampled struct{ all, defects interval.Count }

// price takes the wider of two intervals on each side: that of a count of rare defects, which is
// lopsided, and Student's on the spread between the units, whose parts are not independent.
func price(costs tune.Costs, cells []store.TrialCell, unitOf func(store.TrialCell) string) (arm Arm) {
	weights, lack := weighByStation(cells)
	lanes, parts := map[lane]sampled{}, map[string]float64{}
	for _, c := range cells {
		if arm.Parts += c.N; c.Verdict != core.Pass {
			arm.Alarms += c.N
		}
		if c.Verdict == core.Review {
			arm.Reviews += c.N
		}
		parts[unitOf(c)] += float64(c.N)
	}
	cells = merged(cells)
	for _, c := range cells {
		if w := weights[c.Station].Of(c.Cell); w > 0 && c.N > 0 {
			s, count := lanes[lane{c.Station, c.Verdict}], interval.Count{Sum: float64(c.N) * w, Variance: float64(c.N) * w * w, Unseen: w}
			if s.all = s.all.Plus(count); c.Label != core.Defect {
				count = interval.Count{Unseen: w}
			} else if c.Verdict == core.Pass {
				arm.Escapes += c.N
			}
			lanes[lane{c.Station, c.Verdict}], arm.Labels = sampled{s.all, s.defects.Plus(count)}, arm.Labels+c.N
		}
	}
	maps.DeleteFunc(parts, func(_ string, n float64) bool { return n <= 0 })
	if arm.Units, arm.lack = len(parts), lack; arm.Units < leastStations || lack != "" {
		return arm
	}

	surcharge := func(v core.Verdict) float64 { return costs.Price(core.Defect, v) - costs.Price(core.Good, v) }
	total, spent := 0.0, map[string]float64{}
	for _, c := range cells {
		var share, found float64
		if s, ok := lanes[lane{c.Station, c.Verdict}]; ok {
			share = s.defects.Sum / s.all.Sum
		}
		if c.Label == core.Defect {
			found = 1
		}
		// A unit pays its lanes' average, and then for how its own labels depart from that.
		amount := float64(c.N) * (costs.Price(core.Good, c.Verdict) + surcharge(c.Verdict)*(share+weights[c.Station].Of(c.Cell)*(found-share)))
		total, spent[unitOf(c)] = total+amount, spent[unitOf(c)]+amount
	}
	var squares float64
	for unit, n := range parts {
		// The jackknife's correction for a unit's own pull on the mean, which matters where one is much the largest.
		squares += math.Pow((spent[unit]-total*n/float64(arm.Parts))/(1-n/float64(arm.Parts)), 2)
	}
	free := float64(arm.Units - 1)
	spread := distuv.StudentsT{Sigma: 1, Nu: free}.Quantile(0.975) * math.Sqrt(squares*free/(free+1))

	byVerdict := map[core.Verdict]interval.Count{}
	for l, s := range lanes {
		byVerdict[l.verdict] = byVerdict[l.verdict].Plus(s.defects.Within(s.all))
	}
	var terms []interval.Term
	for _, v := range core.Verdicts {
		terms = append(terms, interval.Term{Count: byVerdict[v], Price: surcharge(v)})
	}
	below, above := interval.Margins(terms)
	arm.Cost = new(interval.Estimate{Value: total, Low: max(total-max(below, spread), 0), High: total + max(above, spread)}.Times(1000 / float64(arm.Parts)))
	return arm
}

// merged adds up cells that differ only in their counts, of which some may be negative.
func merged(cells []store.TrialCell) (sums []store.TrialCell) {
	places := map[store.TrialCell]int{}
	for _, c := range cells {
		key := c
		key.N = 0
		if _, seen := places[key]; !seen {
			places[key], sums = len(sums), append(sums, key)
		}
		sums[places[key]].N += c.N
	}
	return sums
}

// weighByStation keeps stations apart, since one may have far more of its draws labelled than another.
func weighByStation(cells []store.TrialCell) (weights map[string]estimate.Weights, lack string) {
	byStation := map[string][]estimate.Cell{}
	for _, c := range cells {
		byStation[c.Station] = append(byStation[c.Station], c.Cell)
	}
	weights = map[string]estimate.Weights{}
	for _, station := range slices.Sorted(maps.Keys(byStation)) {
		if weights[station] = estimate.Weigh(byStation[station]); weights[station].Lack() != "" {
			lack = "On station " + station + ", one side cannot be priced yet. " + weights[station].Lack()
		}
	}
	return weights, lack
}
