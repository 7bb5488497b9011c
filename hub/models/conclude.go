package models

import (
	"fmt"
	"slices"

	"andon/hub/estimate"
	"andon/hub/thresholds"
	"andon/internal/core"
)

// maxUses is how many models a sign-off set can judge. The best of many tries looks good by luck.
const maxUses = 3

// countUses counts an earlier set as the same if it had a third of this one's frames.
func (c *Comparison) countUses(shared map[core.ModelHash]int, frames int) {
	c.Uses = 1
	for _, n := range shared {
		if 3*n >= frames {
			c.Uses++
		}
	}
	c.WornOut = c.Uses > maxUses
}

func (c *Comparison) warn(subject thresholds.Subject, tuning, signOff set) {
	if len(c.Differs) > 1 && subject.Model != "" {
		c.Warnings = append(c.Warnings, "Both the model and the thresholds differ from what ran; the parts are the same. The running model, tuned afresh, shows what thresholds alone would do.")
	}
	if c.SignOff.Lots < 2 {
		c.Warnings = append(c.Warnings, "The sign-off set has fewer than two named lots, so it cannot show how lots differ. Try the candidate in shadow first.")
	}
	seen := []string{""}
	for _, r := range slices.Concat(signOff.rows, tuning.rows) {
		if !slices.Contains(seen, r.Shift) && r.Time.Before(signOff.From) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("The sign-off set has no part from shift %q.", r.Shift))
		}
		if !slices.Contains(seen, r.Shift) {
			seen = append(seen, r.Shift)
		}
	}
}

// conclude recommends a candidate only if the whole interval says that it is cheaper, both than what
// ran and than what new thresholds alone would give.
func (c *Comparison) conclude() {
	if c.LeftOut*10 > c.Tuning.Good+c.Tuning.Defects+c.SignOff.Good+c.SignOff.Defects {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%d frames were left out as near duplicates of earlier ones, or as unreadable, which can skew the costs. "+
			"If different parts look the same in this fixture, say so and start again.", c.LeftOut))
	}
	if c.Saving == nil {
		return
	}
	overRetuned := estimate.Better
	if c.ModelSaving != nil {
		overRetuned = estimate.Judge(*c.ModelSaving)
	}
	saving := estimate.Words(*c.Saving, c.Currency)
	switch overRunning := estimate.Judge(*c.Saving); {
	case c.Candidate.Model == c.Against:
		c.Finding, c.Summary = estimate.NotBetter, "This is the model that runs."
	case overRunning == estimate.NotBetter:
		c.Finding, c.Summary = estimate.NotBetter, "Keep the running model. The candidate "+saving+"."
	case len(c.Candidate.Breaks) > 0:
		c.Finding, c.Summary = estimate.NotBetter, fmt.Sprintf("The candidate %s, but on the sign-off set it breaks the rule's limits %v.", saving, c.Candidate.Breaks)
	case overRunning == estimate.TooLittle:
		c.Summary = "The candidate " + saving + ", which may be chance. Label more frames and compare again, or try it in shadow."
	case overRetuned != estimate.Better:
		c.Finding, c.Summary = overRetuned, "The candidate "+saving+", but new thresholds for the running model may do as well. Push those, or label more frames and compare again."
	case c.WornOut:
		c.Summary = fmt.Sprintf("The candidate %s, but %d models have now been judged on these frames, so the set is worn out. Label later lots and compare again, or try it in shadow.", saving, c.Uses)
	default:
		c.Finding, c.Recommended, c.Summary = estimate.Better, true, "The candidate "+saving+"."
	}
}
