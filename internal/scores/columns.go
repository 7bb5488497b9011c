package scores

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/table"
)

// NoColumn, in Columns, ignores a column that would be found by its name.
const NoColumn = "none"

// Columns names columns that do not go by their usual names.
type Columns struct {
	Score, Label, Weight, Time, ID, Class, Camera, Lot string
}

// usualNames are tried when no column has a role's own name.
var usualNames = map[string][]string{
	"score":  {"anomaly score", "defect score", "model score", "pred score", "y score", "defect probability", "probability", "prob"},
	"label":  {"true label", "ground truth", "truth", "actual", "y true", "gt label", "is defect", "defect", "defective", "result", "outcome", "status"},
	"weight": {"sample weight", "sampling weight"},
	"time":   {"timestamp", "datetime", "inspected at"},
	"id":     {"file", "filename", "image", "image path", "path"},
	"camera": {"camera id", "cam"},
	"lot":    {"lot id", "lot no", "lot number", "batch", "batch id"},
	"class":  {"defect class", "defect type"},
	"part":   {"part id", "serial", "serial number"},
}

// massUnit marks a column that holds what the part weighs.
var massUnit = regexp.MustCompile(`(?i)[(\[]\s*(mg|g|kg|t|oz|lbs?)\s*[)\]]`)

// find returns -1 for a column that is absent. A column that the user named must be there.
func find(header table.Header, role, named string) (int, error) {
	if named == NoColumn {
		return -1, nil
	}
	tiers := [][]string{{role}, {"context." + role}, usualNames[role]}
	if named != "" {
		tiers = [][]string{{named}, {"context." + named}}
	}
	for _, names := range tiers {
		if column, err := header.Find(names...); err != nil {
			return column, fmt.Errorf("for the %s, %w; rename one, or name the right one with --%[1]s-column", role, err)
		} else if column >= 0 {
			return column, nil
		}
	}
	if named != "" {
		return -1, fmt.Errorf("there is no column %q; the columns are %s", named, header)
	}
	return -1, nil
}

func (c Columns) isHeader(header table.Header) bool {
	if score, _ := find(header, "score", c.Score); score < 0 {
		return false
	}
	label, _ := find(header, "label", c.Label)
	return label >= 0
}

// places holds the index of each column, or -1.
type places struct {
	score, label, weight, time, date, id, rule, model int
	// Those of a station's records:
	kind, inspection, verdict, reason, probability int
	// keys are the columns that become tune.Columns, by their name there.
	keys []key
}

type key struct {
	name   string
	column int
}

func (p places) fromStation() bool { return p.kind >= 0 && p.reason >= 0 }

func locate(header table.Header, options Options) (p places, err error) {
	at := func(role, named string) int {
		column, failure := find(header, role, named)
		if err == nil {
			err = failure
		}
		return column
	}
	named := options.Columns
	p = places{
		score: at("score", named.Score), label: at("label", named.Label), weight: at("weight", named.Weight),
		time: at("time", named.Time), date: -1, rule: at("rule", ""), model: at("model", ""),
		kind: at("kind", ""), inspection: at("inspection", ""), verdict: at("verdict", ""),
		reason: at("sample.reason", ""), probability: at("sample.probability", ""),
	}
	if named.Weight == "" && p.weight >= 0 && massUnit.MatchString(header[p.weight]) {
		p.weight = -1
	}
	// Only the checks use the id, so the first of several will do.
	if p.id, _ = find(header, "id", ""); named.ID != "" {
		p.id = at("id", named.ID)
	} else if p.id < 0 {
		p.id, _ = find(header, "part", "")
	}
	if named.Time == "" {
		p.date = at("date", "")
	}
	if p.time < 0 {
		p.time, p.date = p.date, -1
	}
	renamed := map[string]string{tune.ClassColumn: named.Class, tune.CameraColumn: named.Camera, tune.LotColumn: named.Lot}
	usual := []string{tune.ClassColumn, tune.CameraColumn, tune.LotColumn, tune.ShiftColumn, string(core.SKU), string(core.Supplier)}
	for _, name := range slices.Concat(usual, options.Keys, options.OptionalKeys) {
		column := at(name, renamed[name])
		if column < 0 && slices.Contains(options.Keys, name) {
			at(name, name)
		}
		if k := (key{name, column}); column >= 0 && !slices.Contains(p.keys, k) {
			p.keys = append(p.keys, k)
		}
	}
	switch {
	case err != nil:
		return p, err
	case p.score < 0:
		return p, fmt.Errorf("no column holds the score; name it with --score-column. The columns are %s", header)
	case p.label < 0 && !p.fromStation():
		return p, fmt.Errorf("no column holds the label; name it with --label-column. The columns are %s", header)
	}
	return p, nil
}

// uses reports whether a column could have a role, whatever the other columns are.
func (o Options) uses(name string) bool {
	alone := table.Header{name}
	for only := range o.Only {
		if column, _ := find(alone, only, only); column == 0 {
			return true
		}
	}
	p, _ := locate(alone, o)
	return len(p.keys) > 0 || slices.Contains([]int{p.score, p.label, p.weight, p.time, p.id, p.rule, p.model, p.kind, p.inspection, p.verdict, p.reason, p.probability}, 0)
}

// KeyName spells a column's name as a policy's key: "Tool no." becomes "tool_no".
func KeyName(column string) string {
	words := strings.FieldsFunc(strings.TrimPrefix(strings.ToLower(column), "context."), func(r rune) bool { return table.Key(string(r)) == "" })
	return strings.Join(words, "_")
}
