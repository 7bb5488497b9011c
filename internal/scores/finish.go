package scores

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"andon/decide/tune"
	"andon/internal/core"
	"andon/internal/table"
)

// omission is the rows left out for one reason.
type omission struct {
	reason      string
	count, line int
}

func (b *builder) leave(reason string, row table.Row) {
	i := slices.IndexFunc(b.left, func(o *omission) bool { return o.reason == reason })
	if i < 0 {
		i, b.left = len(b.left), append(b.left, &omission{reason: reason, line: row.Line})
	}
	b.left[i].count++
}

func (b *builder) note(kind tune.FindingKind, format string, args ...any) {
	b.rows.Findings = append(b.rows.Findings, tune.Finding{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// distinct holds the first few different values of a column.
type distinct []string

func (d *distinct) add(value string) {
	if value != "" && len(*d) < 20 && !slices.Contains(*d, value) {
		*d = append(*d, value)
	}
}

// single refuses rows whose scores do not belong together.
func (b *builder) single() error {
	if len(b.rules) > 1 {
		return fmt.Errorf("the rows are of several rules (%s), and thresholds belong to one; choose it with --rule", tune.Some(b.rules))
	}
	if len(b.models) > 1 && core.ModelHash(b.models[0]).WellFormed() {
		return fmt.Errorf("the rows are of several models (%s), and thresholds belong to one; choose it with --model", tune.Some(b.models))
	}
	if len(b.models) > 1 {
		return fmt.Errorf("the rows are of several models (%s), and thresholds belong to one; choose it with --only model=NAME, or rename the column if it means the product", tune.Some(b.models))
	}
	return nil
}

func (b *builder) finish() (*Scores, error) {
	if err := b.single(); err != nil {
		return nil, err
	}
	var reasons []string
	for _, o := range b.left {
		reasons = append(reasons, fmt.Sprintf("%d of the rows, from %s on, because %s", o.count, b.table.Place(o.line), o.reason))
		b.note(tune.LeftOut, "Left out: %s.", reasons[len(reasons)-1])
	}
	if len(b.rows.Score) == 0 {
		return nil, fmt.Errorf("no row has both a score and a label; left out: %s", cmp.Or(strings.Join(reasons, "; "), "none, since the table has no rows"))
	}
	defects, readAs, err := b.labels.settle()
	if err != nil {
		return nil, err
	}
	if b.rows.Defect = defects; readAs != "" {
		b.note(tune.ReadAs, "%s", readAs)
	}
	if score, label := b.table.Header[b.at.score], b.labels.column; b.options.Columns.Score == "" && !strings.HasPrefix(table.Key(score), "score") ||
		b.options.Columns.Label == "" && label != "" && table.Key(label) != "label" {
		b.note(tune.ReadAs, "Column %q was read as the model's score, and %q as a person's label.", score, label)
	}
	b.rescale()
	if b.at.weight >= 0 && !b.at.fromStation() {
		b.note(tune.ReadAs, "Column %q was read as sampling weights: the number of parts that each row stands for.", b.table.Header[b.at.weight])
	}
	b.rows.Columns = slices.DeleteFunc(b.rows.Columns, func(c *tune.Column) bool {
		return len(c.Values) == 1 && c.Values[0] == "" && !slices.Contains(b.options.Keys, c.Name) && !slices.Contains(b.options.OptionalKeys, c.Name)
	})
	if !slices.ContainsFunc(b.rows.Time, func(t int64) bool { return t != tune.NoTime }) {
		b.rows.Time = nil
	}
	scores := &Scores{Rows: b.rows, Rule: b.options.Rule, Model: b.options.Model}
	if len(b.rules) == 1 {
		scores.Rule = b.rules[0]
	}
	if len(b.models) == 1 && core.ModelHash(b.models[0]).WellFormed() {
		scores.Model = core.ModelHash(b.models[0])
	}
	return scores, nil
}

// rescale brings scores to the station's terms: fractions, with the worst the highest.
func (b *builder) rescale() {
	name := b.table.Header[b.at.score]
	// A workbook stores 47 % as 0.47, whatever its header says.
	if strings.Contains(name, "%") && !b.percentSigns && slices.Max(b.rows.Score) > 1 {
		b.note(tune.ReadAs, "Column %q was read as per cent, so a threshold of 0.5 is 50 in the file.", name)
		for i := range b.rows.Score {
			b.rows.Score[i] /= 100
		}
	}
	if b.options.HigherIsGood {
		b.note(tune.ReadAs, "The scores were negated, so that higher is worse: a threshold of -0.4 flags the file's scores of 0.4 and below.")
		for i := range b.rows.Score {
			b.rows.Score[i] *= -1
		}
	}
}
