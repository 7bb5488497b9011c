package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schollz/progressbar/v3"

	"andon/infer/teach"
	"andon/internal/core"
)

type teachReport struct {
	File      string         `json:"file"`
	Model     core.ModelHash `json:"model"`
	Backbone  string         `json:"backbone"`
	Scores    string         `json:"scores,omitempty"`
	OutOfFold teach.Figures  `json:"out_of_fold"`
	HeldOut   teach.Figures  `json:"held_out"`
	Suspects  []suspectImage `json:"suspects"`
	Warnings  []string       `json:"warnings"`
}

type suspectImage struct {
	File  string     `json:"file"`
	Label core.Label `json:"label"`
	Score core.Score `json:"score"`
}

func (c *teachCommand) report(result teach.Result, examples []teach.Example, hash core.ModelHash) teachReport {
	r := teachReport{
		File: c.Output, Model: hash, Backbone: cmp.Or(c.Backbone, teach.Default.Name), Scores: c.Scores,
		OutOfFold: teach.Judge(result.OutOfFold), HeldOut: teach.Judge(result.HeldOut),
		Suspects: []suspectImage{}, Warnings: append([]string{}, result.Warnings...),
	}
	for _, s := range result.Suspects {
		r.Suspects = append(r.Suspects, suspectImage{examples[s.Index].Name, s.Label, s.Score})
	}
	if c.Backbone == builtinBackbone {
		r.Warnings = append(r.Warnings, "The builtin backbone is weaker than a pretrained one. For a real line, use --download or --backbone FILE.")
	}
	return r
}

func (r teachReport) text() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	all, held := r.OutOfFold, r.HeldOut
	line("Wrote %s, taught on %d good and %d defect images.\n", r.File, all.Good-held.Good, all.Defects-held.Defects)
	if all.Ranking == nil {
		line("How many defects it catches is unknown, since it was shown none.")
	} else {
		line("Each image, scored by a model that had not seen it:")
		line("  defects caught  %d of %d", all.Caught, all.Defects)
		line("  false alarms    %d of %d good parts", all.FalseAlarms, all.Good)
		line("  AUROC           %.3f (95 %% interval: %.2f to %.2f; 0.5 is chance)", all.AUROC, all.Low, all.High)
	}
	if len(r.Suspects) > 0 {
		const shown = 10
		line("\nThese look mislabelled. Check them, move the wrong ones, and teach again:")
		for _, s := range r.Suspects[:min(shown, len(r.Suspects))] {
			line("  %.2f  %s", s.Score, s.File)
		}
		if len(r.Suspects) > shown {
			line("  and %d more, which --json lists", len(r.Suspects)-shown)
		}
	}
	for _, warning := range r.Warnings {
		line("\n%s", warning)
	}
	if r.Scores != "" {
		line("\n%s has its scores for the %d good and %d defect images that it did not learn from.", r.Scores, held.Good, held.Defects)
	}
	if held.Defects > 0 {
		line("Choose thresholds with: andon tune %s --escape-cost N --false-alarm-cost N --defect-rate R", r.Scores)
	} else {
		line("\nTo choose thresholds, run andon score on other good and defect images, and andon tune on the result.")
	}
	return text.String()
}

// teachProgress draws a bar for each stage in turn.
type teachProgress struct{ bar *progressbar.ProgressBar }

func (p *teachProgress) show(progress teach.Progress) {
	if progress.Done == 0 {
		p.clear()
		p.bar = newProgressBar(progress.Total, string(progress.Stage))
	}
	_ = p.bar.Set(progress.Done) // a bar that cannot be drawn is no reason to stop
}

func (p *teachProgress) clear() {
	if p.bar != nil {
		clearProgressBar(p.bar)
	}
}
