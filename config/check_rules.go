package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"andon/agent/wire"
	"andon/capture"
	"andon/decide"
	"andon/infer"
	"andon/internal/core"
)

// Camera returns the camera with an id, or nil.
func (c *Config) Camera(id string) *Camera {
	if i := slices.IndexFunc(c.Cameras, func(camera Camera) bool { return camera.ID == id }); i >= 0 {
		return &c.Cameras[i]
	}
	return nil
}

func (c *checker) rules() {
	top := section{checker: c}
	top.require(len(c.Rules) > 0 && len(c.Rules) <= maxRules, "rules", "rules must list from 1 to %d rules", maxRules)
	seen, folderTriggers := map[string]bool{}, map[string]core.Trigger{}
	for i := range c.Rules {
		rule := &c.Rules[i]
		s := section{c, fmt.Sprintf("rules[%d].", i), fmt.Sprintf("rule %.80q: ", rule.ID)}
		s.id("id", rule.ID)
		s.require(!seen[rule.ID], "id", "another rule has this id")
		seen[rule.ID] = true
		if camera := c.Camera(rule.Camera); s.require(camera != nil, "camera", "camera %.80q is not the id of any camera", rule.Camera) {
			s.trigger(rule, camera.Kind)
			if camera.Kind == capture.Folder {
				s.require(cmp.Or(folderTriggers[camera.ID], rule.Trigger) == rule.Trigger, "trigger", "each of a folder's images is taken once, so all its rules need the same trigger")
				folderTriggers[camera.ID] = rule.Trigger
			}
		}
		s.model(rule)
		s.thresholds(rule)
		s.alerts(rule)
	}
}

func (s section) trigger(rule *Rule, kind capture.Kind) {
	allowed := []core.Trigger{core.OnPart, core.OnExternal, core.OnInterval, core.OnEach}
	switch kind {
	case "": // the source is unknown, so the trigger may rightly be missing
		return
	case capture.Folder:
		allowed, rule.Trigger = []core.Trigger{core.OnEach, core.OnExternal}, cmp.Or(rule.Trigger, core.OnEach)
	case capture.Posted:
		allowed, rule.Trigger = []core.Trigger{core.OnExternal, core.OnEach}, cmp.Or(rule.Trigger, core.OnExternal)
	}
	if !s.require(slices.Contains(allowed, rule.Trigger), "trigger", "say when to inspect: for this source, trigger must be one of %v", allowed) {
		return
	}
	if rule.Trigger == core.OnInterval {
		s.require(rule.Every >= Duration(10*time.Millisecond), "every", "trigger: interval needs every, such as every: 2s")
	} else {
		s.require(rule.Every == 0, "every", "every belongs to trigger: interval")
	}
	rule.WorstOf = cmp.Or(rule.WorstOf, 1)
	s.require(rule.WorstOf == 1 || rule.Trigger == core.OnPart, "worst_of", "worst_of belongs to trigger: part")
	s.require(rule.WorstOf >= 1 && rule.WorstOf <= capture.MaxWorstOf, "worst_of", "worst_of must be from 1 to %d", capture.MaxWorstOf)
	s.require(time.Duration(rule.Deadline) <= MaxDeadline, "deadline", "deadline must be at most %v", MaxDeadline)
	if rule.Trigger == core.OnExternal || kind == capture.Posted {
		rule.Deadline = cmp.Or(rule.Deadline, defaultDeadline)
	}
}

// MaxDeadline bounds how long a caller can make the station wait for a frame.
const MaxDeadline = time.Minute

// maxExpected is well below the number of objects that a detector reports.
const maxExpected = 200

func (s section) model(rule *Rule) {
	rule.Model = s.absolute(rule.Model)
	rule.Runtime, rule.Threads = cmp.Or(rule.Runtime, infer.ONNXRuntime), cmp.Or(rule.Threads, 1)
	runtimes := []infer.Runtime{infer.ONNXRuntime, infer.OpenCV, infer.OpenVINO}
	s.require(slices.Contains(runtimes, rule.Runtime), "runtime", "runtime must be one of %v", runtimes)
	s.require(rule.Threads >= 1 && rule.Threads <= 256, "threads", "threads must be from 1 to 256")
	for i := range rule.Expect {
		expect := &rule.Expect[i]
		expect.AtLeast = cmp.Or(expect.AtLeast, 1)
		s.require(expect.Class != "" && expect.AtLeast >= 1 && expect.AtLeast <= maxExpected, fmt.Sprintf("expect[%d]", i),
			"each entry of expect needs a class, and at_least from 1 to %d", maxExpected)
	}
}

func (s section) thresholds(rule *Rule) {
	faults := len(s.faults)
	add := func(key, label string, context core.Context, reviewAt, rejectAt *float64) {
		if pair, err := decide.Pair((*core.Score)(reviewAt), (*core.Score)(rejectAt)); err != nil {
			s.report(key, fmt.Errorf("%s%w", label, err))
		} else if pair != nil {
			rule.Lines = append(rule.Lines, decide.Line{Context: context, Thresholds: *pair})
		}
	}
	add("review_at", "", nil, rule.ReviewAt, rule.RejectAt)
	for i, when := range rule.When {
		_, listed := rule.SKUs[when.Context[core.SKU]]
		s.require(listed || len(rule.SKUs) == 0 || when.Context[core.SKU] == "", fmt.Sprintf("when[%d]", i), "SKU %q is not listed under skus, so this line could never decide", when.Context[core.SKU])
		rule.Lines = append(rule.Lines, decide.Line(when))
	}
	for _, name := range slices.Sorted(maps.Keys(rule.SKUs)) {
		sku, key := rule.SKUs[name], skuKey(name)
		s.require(name != "" && name != "null", key, "a SKU under skus has no name")
		if sku.Model = s.absolute(sku.Model); sku.Model == rule.Model {
			sku.Model = ""
		}
		s.require(sku.Model != "" || rule.Model != "" || sku.ReviewAt == nil, key, "SKU %q has thresholds but no model", name)
		rule.SKUs[name] = sku
		add(key, fmt.Sprintf("SKU %q: ", name), core.Context{core.SKU: name}, sku.ReviewAt, sku.RejectAt)
	}
	if len(s.faults) == faults {
		s.report("when", decide.ValidateLines(rule.Lines))
	}
	rule.AuditRate = cmp.Or(rule.AuditRate, new(defaultAuditRate))
	s.report("audit_rate", decide.ValidateAuditRate(*rule.AuditRate))
}

func (s section) alerts(rule *Rule) {
	if alert := rule.Alert; alert != nil {
		alert.Severity = cmp.Or(alert.Severity, wire.Warning)
		severities := []wire.Severity{wire.Info, wire.Warning, wire.Critical}
		s.require(alert.Text != "" && len(alert.Text) <= 500, "alert", `an alert needs a text of up to 500 bytes, such as "Empty shelf at {camera}"`)
		s.report("alert.text", alert.Text.validate())
		s.require(slices.Contains(severities, alert.Severity), "alert.severity", "severity must be one of %v", severities)
	}
	limits := &rule.RejectLimits
	s.require(limits.Run >= 0, "reject_limits.run", "run cannot be negative")
	s.require(limits.Rate >= 0 && limits.Rate < 1, "reject_limits.rate", "rate must be a share below 1: 0.2 is one part in five")
	s.require(limits.Rate > 0 || limits.Over == 0, "reject_limits.over", "over belongs to a rate")
	if limits.Rate > 0 {
		limits.Over = cmp.Or(limits.Over, defaultRejectsOver)
		s.require(limits.Over > 0 && limits.Over <= 1_000_000, "reject_limits.over", "over must be from 1 to 1000000 inspections")
	}
}

func skuKey(name string) string { return "skus.'" + name + "'" }

// ModelKey is the key, for RuleError, that names a SKU's model, or for "" the rule's own.
func ModelKey(sku string) string {
	if sku == "" {
		return "model"
	}
	return skuKey(sku) + ".model"
}
