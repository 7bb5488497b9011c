package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"andon/internal/core"
)

// classKey stands for the class among a line's conditions. No context may use it.
const classKey core.ContextKey = "class"

// Line is a pair of thresholds with the conditions under which it holds.
// A line without conditions is its rule's default.
type Line struct {
	Class   string       // empty: any class
	Context core.Context // every key must match exactly
	Thresholds
	Model core.ModelHash // the model that the thresholds were chosen for
}

// Name is how records and messages cite the line: "default", or "class=dent,sku=A".
func (l Line) Name() string {
	var conditions []string
	for _, key := range l.keys() {
		conditions = append(conditions, string(key)+"="+value(key, l.Class, l.Context))
	}
	return cmp.Or(strings.Join(conditions, ","), "default")
}

// keys lists what the line asks for, in order of precedence.
func (l Line) keys() []core.ContextKey {
	keys := slices.Collect(maps.Keys(l.Context))
	if l.Class != "" {
		keys = append(keys, classKey)
	}
	slices.SortFunc(keys, compareKeys)
	return keys
}

func value(key core.ContextKey, class string, context core.Context) string {
	if key == classKey {
		return class
	}
	return context[key]
}

// precedence settles a tie between lines with equally many conditions.
// Other keys follow, in alphabetical order.
var precedence = []core.ContextKey{classKey, core.Part, core.Lot, core.SKU, core.Supplier, core.Shift}

func compareKeys(a, b core.ContextKey) int {
	rank := func(key core.ContextKey) int {
		if i := slices.Index(precedence, key); i >= 0 {
			return i
		}
		return len(precedence)
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b))
}

// Validate checks the line on its own, without knowing a model.
func (l Line) Validate() error {
	if err := l.Context.Validate(); err != nil {
		return err
	}
	for key, wanted := range l.Context {
		if wanted == "" {
			return fmt.Errorf("%s is empty, so the line could never match", key)
		}
		if meant := nearMiss(key); meant != "" {
			return fmt.Errorf("%q looks like a misspelt %q; correct it, or give that context key a more distinct name", key, meant)
		}
	}
	if err := validModel(l.Model); err != nil {
		return err
	}
	return l.Thresholds.Validate()
}

// nearMiss finds the known key that key is probably a typing error for. Any word can be a context
// key, so otherwise a line for "suplier" would be accepted and never match. Part and lot are left
// out because port and slot are honest keys.
func nearMiss(key core.ContextKey) core.ContextKey {
	for _, known := range []core.ContextKey{classKey, core.SKU, core.Supplier, core.Shift, "model", "review_at", "reject_at", "audit_rate"} {
		if key == known && slices.Contains(precedence, key) {
			return ""
		}
		if Misspells(string(key), string(known)) {
			return known
		}
	}
	return ""
}

// Misspells reports whether typed is word, or one slip of the finger away from it.
func Misspells(typed, word string) bool {
	if typed == "mode" || typed == "shaft" || typed == "store" { // words of their own, one letter from ours
		return false
	}
	distance := levenshtein.ComputeDistance(typed, word)
	return distance <= 1 || distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(typed))), slices.Sorted(slices.Values([]byte(word))))
}

func validModel(hash core.ModelHash) error {
	if hash != "" && !hash.WellFormed() {
		return fmt.Errorf("model %.80q is not a model's hash; copy the whole sha256:... from the station's status", string(hash))
	}
	return nil
}

// ValidateLines checks each line, and that no two of them compete for the same parts.
func ValidateLines(lines []Line) error {
	type identity struct {
		name  string
		model core.ModelHash
	}
	seen := make(map[identity]bool, len(lines))
	for _, line := range lines {
		if err := line.Validate(); err != nil {
			return inLine(line, err)
		}
		id := identity{line.Name(), line.Model}
		if seen[id] {
			return fmt.Errorf("there are two lines for %.200s; keep one", id.name)
		}
		seen[id] = true
	}
	if shapes := len(NewTable(lines).groups); shapes > maxShapes {
		return fmt.Errorf("the lines use %d different sets of keys; the limit is %d", shapes, maxShapes)
	}
	return nil
}

// inLine says which line err is about, unless it is the default one.
func inLine(line Line, err error) error {
	if len(line.keys()) == 0 {
		return err
	}
	return fmt.Errorf("when %.200s: %w", line.Name(), err)
}
