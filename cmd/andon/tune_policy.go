package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"andon/decide"
	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/report"
	"andon/internal/scores"
)

type tunePolicyFlags struct {
	Policy        string         `placeholder:"FILE" help:"Write the thresholds as a policy that a station accepts."`
	Rule          string         `placeholder:"ID" help:"The rule that the scores are of, unless the file says."`
	Model         core.ModelHash `placeholder:"sha256:..." help:"The model that gave the scores, unless the file says."`
	PolicyVersion int64          `placeholder:"N" help:"The policy's version. Without it: one above --current, or else the Unix time."`
	Force         bool           `help:"Write the policy although the report advises against a gate."`

	Current         string       `placeholder:"FILE" help:"The policy now in force: compare with it, and keep its other rules."`
	CurrentReviewAt *typedNumber `placeholder:"SCORE" help:"The review_at now in force, where it stands in the station's config."`
	CurrentRejectAt *typedNumber `placeholder:"SCORE" help:"The reject_at now in force, likewise."`
}

// readCurrent returns the zero policy if none is given.
func (f tunePolicyFlags) readCurrent() (decide.Policy, error) {
	if f.Model != "" && !f.Model.WellFormed() {
		return decide.Policy{}, core.Invalidf("--model must be the model's whole hash, sha256: and 64 hex digits, as `andon score` and `andon status` print it")
	}
	if f.Current == "" {
		return decide.Policy{}, nil
	}
	return readInput(f.Current, func(r io.Reader) (decide.Policy, error) {
		text, err := io.ReadAll(io.LimitReader(r, decide.MaxPolicyBytes+1))
		if err != nil {
			return decide.Policy{}, err
		}
		return decide.ParsePolicy(text)
	})
}

// bind settles the rule, puts its current lines into the question, and checks that a policy could be written.
func (f tunePolicyFlags) bind(rows *scores.Scores, current decide.Policy, q *tune.Question) (err error) {
	ids := slices.Collect(maps.Keys(current.Rules))
	if rows.Rule == "" && len(ids) == 1 {
		rows.Rule = ids[0]
	} else if rows.Rule == "" && len(ids) > 1 {
		return core.Invalidf("%s has the rules %s; say with --rule which one the scores are of", f.Current, tune.Some(ids))
	}
	if q.Current, err = f.currentLines(rows, current); err != nil || f.Policy == "" {
		return err
	}
	switch {
	case rows.Rule == "":
		return core.Invalidf("a policy is for a rule of the station's config; name it with --rule")
	case rows.Model == "":
		return core.Invalidf("thresholds belong to a model, and the file does not name it; give its hash with --model, as `andon score` and `andon status` print it")
	case f.PolicyVersion < 0 || f.PolicyVersion > 0 && f.PolicyVersion <= current.Version:
		return core.Invalidf("--policy-version must be above %d, since versions only rise", current.Version)
	case q.By == tune.CameraColumn:
		return core.Invalidf("a rule has one camera, so a policy cannot tell cameras apart; write one for each, with --only camera=ID and its --rule")
	case q.By == "" || q.By == tune.ClassColumn:
		return nil
	}
	if err := (decide.Line{Context: core.Context{core.ContextKey(q.By): "any"}}).Validate(); err != nil {
		return core.Invalidf("a policy cannot go --by %s: %w", q.By, err)
	}
	return nil
}

// currentLines leaves out lines for another model, whose thresholds mean nothing on these scores.
func (f tunePolicyFlags) currentLines(rows *scores.Scores, current decide.Policy) ([]decide.Line, error) {
	rule := current.Rules[rows.Rule]
	if t := rule.Trial; t != nil && t.Mode != decide.InShadow && t.Candidate.Model == rows.Model && (t.Mode == decide.ByStation || rule.Model != "" && rule.Model != rows.Model) {
		rule = t.Candidate
		rows.Findings = append(rows.Findings, tune.Finding{Kind: tune.ReadAs, Message: fmt.Sprintf(
			"The thresholds now in force for this model are those of trial %q.", t.Name)})
	}
	lines := slices.DeleteFunc(rule.Lines(), func(line decide.Line) bool {
		return line.Model != "" && rows.Model != "" && line.Model != rows.Model
	})
	reviewAt, rejectAt := (*core.Score)(f.CurrentReviewAt), (*core.Score)(f.CurrentRejectAt)
	config, err := decide.Pair(cmp.Or(reviewAt, rejectAt), cmp.Or(rejectAt, reviewAt))
	if err != nil {
		return nil, core.Invalidf("the thresholds now in force: %w", err)
	}
	if _, covered := decide.NewTable(lines).Lookup("", nil); config != nil && !covered {
		lines = append(lines, decide.Line{Thresholds: *config})
	}
	if len(lines) == 0 && f.Current != "" {
		rows.Findings = append(rows.Findings, tune.Finding{Kind: tune.Missing, Message: fmt.Sprintf(
			"The policy now in force has no thresholds for rule %q with this model, so there is nothing to compare. Thresholds do not carry over from another model.", rows.Rule)})
	}
	return lines, nil
}

// write keeps the other rules of the current policy, since a policy replaces the one before whole.
func (f tunePolicyFlags) write(result *tune.Report, rows *scores.Scores, current decide.Policy) error {
	switch {
	case f.Policy == "":
		return nil
	case result.Policy == nil:
		return errors.New("no policy was written, since no thresholds meet the limits")
	case !result.Gate && !f.Force:
		return errors.New("no policy was written, since the report advises against a gate; to write these thresholds all the same, add --force")
	}
	policy := decide.Policy{Version: f.PolicyVersion, Rules: map[string]decide.RulePolicy{}, Note: strings.Join(report.Summary(result)[:2], " ")}
	if policy.Version == 0 && current.Version > 0 {
		policy.Version = current.Version + 1
	} else if policy.Version == 0 {
		policy.Version = time.Now().Unix()
	}
	maps.Copy(policy.Rules, current.Rules)
	policy.Rules[rows.Rule] = replaceLines(current.Rules[rows.Rule], result.Policy.Rule(rows.Model))
	text, err := json.MarshalIndent(policy, "", "  ")
	if err == nil {
		_, err = decide.ParsePolicy(text)
	}
	if err == nil && slices.ContainsFunc(result.Policy.When, func(line decide.Line) bool { return strings.ContainsRune(line.Name(), utf8.RuneError) }) {
		err = errors.New("a name in it is not UTF-8, and would never match; save the table as UTF-8")
	}
	if err != nil {
		return core.Invalidf("no policy was written, since a station could not use it: %w", err)
	}
	if err := writeTuneFile(fmt.Sprintf("policy %d", policy.Version), f.Policy, append(text, '\n')); err != nil {
		return err
	}
	for _, effect := range sideEffects(current, policy, rows.Rule) {
		fmt.Fprintln(os.Stderr, effect)
	}
	return nil
}

// replaceLines keeps the rule's audit rate, and any lines for other models that serve other SKUs.
// A trial ends, since what it was compared with is gone.
func replaceLines(old, tuned decide.RulePolicy) decide.RulePolicy {
	tuned.AuditRate = old.AuditRate
	for _, line := range old.When {
		if line.Model != "" && line.Model != old.Model && line.Model != tuned.Model {
			tuned.When = append(slices.Clip(tuned.When), line)
		}
	}
	return tuned
}
