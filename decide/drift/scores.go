package drift

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"andon/internal/core"
)

// How many scores there are in each list.
const (
	mostThen  = 500
	mostNow   = 200
	latest    = 18 // are judged for a sudden change
	probation = 30 // wait to be sure of, before they join the baseline
)

type mark struct {
	Score   float64      `json:"score"`
	Verdict core.Verdict `json:"verdict"`
	Time    time.Time    `json:"time,omitzero"`
}

func scoreOf(m mark) float64 { return m.Score }

// scores are those of one model under one set of thresholds.
type scores struct {
	Then     []mark   `json:"then,omitempty"` // by rising score
	Now      []mark   `json:"now,omitempty"`  // by time
	ReviewAt *float64 `json:"review_at,omitempty"`
}

// add lets the baseline grow only while all is sound.
func (s *scores) add(m mark, sound bool) {
	s.Now = append(s.Now, m)
	if sound && len(s.Then) < mostThen && (len(s.Then) < LeastToJudge || len(s.Now) > probation) {
		oldest := mark{Score: s.Now[0].Score, Verdict: s.Now[0].Verdict}
		s.Then, s.Now = slices.Insert(s.Then, s.below(oldest.Score), oldest), s.Now[1:]
	} else if len(s.Now) > mostNow {
		s.Now = s.Now[1:]
	}
}

// below counts the baseline's scores under one.
func (s *scores) below(score float64) int {
	return sort.Search(len(s.Then), func(i int) bool { return s.Then[i].Score >= score })
}

func (s *scores) quantile(share float64) float64 {
	return s.Then[int(share*float64(len(s.Then)))].Score
}

func (s *scores) signs() []Sign {
	if len(s.Then) < LeastToJudge || len(s.Now) < window {
		return nil
	}
	// Parts come in runs, so a few must have gone twice as far as many.
	moved := s.moved(latest, 0.5)
	if len(s.Now) >= mostNow/2 {
		if slow := s.moved(mostNow/2, 0.25); slow.Strength > moved.Strength {
			moved = slow
		}
	}
	return []Sign{moved, s.rejects()}
}

// moved goes by the median, which a few defects leave alone. A move that is small beside the way
// to the threshold changes no verdict, however unusual it is.
func (s *scores) moved(last int, shareOfWay float64) Sign {
	then, now := s.quantile(0.5), median(s.Now[max(0, len(s.Now)-last):], scoreOf)
	least := spreads * (s.quantile(0.84) - then)
	if now < then {
		least = spreads * (then - s.quantile(0.16))
	}
	margin := max(math.Abs(then)/10, 0.05)
	if s.ReviewAt != nil {
		margin = max(math.Abs(*s.ReviewAt-then)*shareOfWay, math.Abs(then)/20, 1e-6)
	}
	return Sign{
		Cause: PartsChanged, Strength: min(math.Abs(now-then)/max(least, margin), 1000),
		Detail: fmt.Sprintf("the picture is sound, but the median score went from %.3g to %.3g", then, now),
	}
}

// CompareScores judges two sets of one model's scores, neither empty. The sign counts from a strength of 1.
func CompareScores(then, now []float64) (Sign, *Effect) {
	marks := func(values []float64) (marks []mark) {
		for _, value := range slices.Sorted(slices.Values(values)) {
			marks = append(marks, mark{Score: value})
		}
		return marks
	}
	s := scores{Then: marks(then), Now: marks(now)}
	return s.moved(len(now), 0), s.effect(time.Time{})
}

// surprise is 1 where chance would give k or more of n, each with probability p, once in 100,000 times.
func surprise(k, n int, p float64) float64 {
	if p >= 1 || float64(k) <= p*float64(n) {
		return 0
	}
	tail := distuv.Beta{Alpha: float64(k), Beta: float64(n - k + 1)}.CDF(p)
	return math.Log10(max(tail, 1e-100)) / -5
}

func having(verdict core.Verdict, marks []mark) (n int) {
	for _, m := range marks {
		if m.Verdict == verdict {
			n++
		}
	}
	return n
}

// rejects asks whether the rate is surely above twice the usual one, and five points above it.
func (s *scores) rejects() Sign {
	then := float64(having(core.Reject, s.Then))
	usual := (then + math.Sqrt(then)) / float64(len(s.Then))
	limit := min(max(2*usual, usual+0.05), (1+usual)/2)
	sign := Sign{Cause: RejectRate}
	for _, n := range []int{min(latest, len(s.Now)), min(mostNow/3, len(s.Now)), len(s.Now)} {
		k := having(core.Reject, s.Now[len(s.Now)-n:])
		if strength := surprise(k, n, limit); strength > sign.Strength {
			sign.Strength = strength
			sign.Detail = fmt.Sprintf("%d of the last %d were rejected, against %.1f %% before", k, n, 100*then/float64(len(s.Then)))
		}
	}
	return sign
}

// creeping is true if the scores have surely risen, by enough to bring more parts to the threshold.
func (s *scores) creeping() bool {
	const enough, sure = 100, 3.0
	if len(s.Then) < enough || len(s.Now) < enough || s.ReviewAt == nil {
		return false
	}
	now := s.Now[max(0, len(s.Now)-enough*3/2):]
	var rank float64
	for _, m := range now {
		ties := s.below(math.Nextafter(m.Score, math.Inf(1))) - s.below(m.Score)
		rank += (float64(s.below(m.Score)) + float64(ties)/2) / float64(len(s.Then)*len(now))
	}
	if (rank-0.5)/math.Sqrt((1/float64(len(now))+1/float64(len(s.Then)))/12) < sure {
		return false
	}
	rise := median(now, scoreOf) - s.quantile(0.5)
	flagged, flaggedNow := len(s.Then)-s.below(*s.ReviewAt), len(s.Then)-s.below(*s.ReviewAt-rise)
	return flaggedNow > flagged || rise > (*s.ReviewAt-s.quantile(0.5))/10
}

func (s *scores) effect(since time.Time) *Effect {
	now := slices.DeleteFunc(slices.Clone(s.Now), func(m mark) bool { return m.Time.Before(since) })
	if len(s.Then) == 0 || len(now) == 0 {
		return nil
	}
	slices.SortFunc(now, func(a, b mark) int { return cmp.Compare(a.Score, b.Score) })
	return &Effect{Then: outcomesOf(s.Then), Now: outcomesOf(now)}
}

func outcomesOf(sorted []mark) Outcomes {
	n := float64(len(sorted))
	return Outcomes{len(sorted), sorted[len(sorted)/2].Score, float64(having(core.Review, sorted)) / n, float64(having(core.Reject, sorted)) / n}
}
