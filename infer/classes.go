package infer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"andon/internal/core"
)

// obviouslyGood holds the names that mean "no defect" unless the card has its own list.
var obviouslyGood = []string{"good", "ok", "okay", "pass", "normal", "background", "__background__"}

// classes is a model's class names, and which of them count toward the score.
type classes struct {
	names   []string
	isGood  []bool
	defects []int
	// exclusive says that the probabilities add up to 1.
	exclusive bool
}

func newClasses(card Card) (classes, error) {
	c := classes{names: slices.Clone(card.Classes)}
	if len(c.names) == 0 {
		c.names = []string{"defect"}
	}
	c.exclusive = (card.Output == Logits || card.Output == Probabilities) && !card.MultiLabel && len(c.names) > 1
	for _, good := range card.Good {
		if !containsFold(c.names, good) {
			return c, fmt.Errorf("`good` names %q, which is none of the classes %s", good, sample(c.names))
		}
	}
	goodNames := obviouslyGood
	if card.Good != nil {
		goodNames = card.Good
	}
	for i := range c.names {
		if c.names[i] = strings.TrimSpace(c.names[i]); c.names[i] == "" {
			return c, fmt.Errorf("class %d has no name", i)
		}
		good := containsFold(goodNames, c.names[i])
		if c.isGood = append(c.isGood, good); !good {
			c.defects = append(c.defects, i)
		}
	}
	switch {
	case len(c.defects) == 0:
		return c, errors.New("every class is a good one, so nothing could ever fail: list the defect among `classes`, or correct `good`")
	case c.exclusive && len(c.defects) == len(c.names):
		return c, fmt.Errorf("none of the classes %s is called good, so every picture would score 1: "+
			"add a line such as `good: [%s]` to the card, naming the class of good parts", sample(c.names), c.names[0])
	}
	return c, nil
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(strings.TrimSpace(n), name) })
}

// sample is enough of a list for a message.
func sample(names []string) string {
	if len(names) > 12 {
		names = append(slices.Clip(names[:12]), "...")
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// ranked turns one score for each of the model's classes into Evidence.Classes.
func (c classes) ranked(scores []float64) []core.ClassScore {
	list := make([]core.ClassScore, len(c.defects))
	for i, index := range c.defects {
		list[i] = core.ClassScore{Class: c.names[index], Score: core.Score(scores[index])}
	}
	list = bestOfEach(list)
	if c.exclusive {
		list[0].Score = core.Score(c.badness(scores))
	}
	return list
}

// badness is the score of one set of probabilities.
func (c classes) badness(probabilities []float64) (score float64) {
	for _, index := range c.defects {
		if c.exclusive {
			score += probabilities[index]
		} else {
			score = max(score, probabilities[index])
		}
	}
	return min(score, 1)
}

// bestOfEach sorts by falling score, and keeps the first entry of each name.
func bestOfEach(list []core.ClassScore) []core.ClassScore {
	slices.SortStableFunc(list, func(a, b core.ClassScore) int { return cmp.Compare(b.Score, a.Score) })
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(list, func(entry core.ClassScore) bool {
		again := seen[entry.Class]
		seen[entry.Class] = true
		return again
	})
}
