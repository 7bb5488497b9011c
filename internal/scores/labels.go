package scores

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"andon/decide/tune"
	"andon/internal/table"
)

var (
	goodWords   = []string{"good", "ok", "pass", "passed", "accept", "accepted", "normal", "io", "conforming", "nodefect"}
	defectWords = []string{"defect", "defective", "ng", "nok", "notok", "nogood", "fail", "failed", "bad", "reject", "rejected", "anomaly", "anomalous", "abnormal", "nio", "nonconforming"}
	// doubtWords are what a person enters who could not decide.
	doubtWords = []string{"unknown", "unsure", "unlabelled", "unlabeled", "canttell"}
)

// maxLabels is far above the number of defect classes that a plant tells apart.
const maxLabels = 1000

// labels collects the words in the label column. Their meaning is settled once all are known,
// since a 1 means one thing beside a 0 and nothing certain beside a -1.
type labels struct {
	good, defect []string // as the user gave them
	column       string
	words        tune.Column
	lacking      map[string]bool
}

func newLabels(column string, options Options) *labels {
	l := &labels{column: column, lacking: map[string]bool{}}
	for _, word := range options.GoodLabels {
		l.good = append(l.good, labelKey(word))
	}
	for _, word := range options.DefectLabels {
		l.defect = append(l.defect, labelKey(word))
	}
	return l
}

// labelKey keeps the sign of a number, and makes 1.0 the same as 1.
func labelKey(word string) string {
	if number, err := table.Number(word, table.AnyDecimal); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	if key := table.Key(word); key != "" {
		return key
	}
	return norm.NFKC.String(strings.TrimSpace(word))
}

// lacks reports whether a cell is no label, unless the user said that it is one.
func (l *labels) lacks(word string) bool {
	lacks, known := l.lacking[word]
	if !known {
		key := labelKey(word)
		lacks = (table.Blank(word) || slices.Contains(doubtWords, key)) && !slices.Contains(l.good, key) && !slices.Contains(l.defect, key)
		l.lacking[word] = lacks
	}
	return lacks
}

func (l *labels) add(word string) error {
	if l.words.Add(word); len(l.words.Values) > maxLabels {
		return fmt.Errorf("column %q has more than %d different values, so it holds no labels; name the right one with --label-column", l.column, maxLabels)
	}
	return nil
}

// settle says for each row whether it is a defect, and how it read any words but the usual ones.
func (l *labels) settle() (defects []bool, readAs string, err error) {
	keys := make([]string, len(l.words.Values))
	for i, word := range l.words.Values {
		keys[i] = labelKey(word)
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
	good, defect := goodWords, defectWords
	if within := func(set ...string) bool {
		return !slices.ContainsFunc(distinct, func(key string) bool { return !slices.Contains(set, key) })
	}; len(l.good)+len(l.defect) == 0 {
		switch name := table.Key(l.column); {
		case within("0", "1") && !strings.Contains(name, "good") && !strings.Contains(name, "pass") && !strings.HasSuffix(name, "ok"):
			good, defect = []string{"0"}, []string{"1"}
		case within("false", "true", "no", "yes") && strings.Contains(name, "defect") && !strings.Contains(name, "free") && !strings.HasPrefix(name, "no"):
			good, defect = []string{"false", "no"}, []string{"true", "yes"}
		}
	}
	isDefect, unusual := make([]bool, len(keys)), false
	var sides [2][]string
	var unknown []string
	for i, key := range keys {
		pair := len(distinct) == 2
		switch {
		case slices.Contains(l.good, key) && slices.Contains(l.defect, key):
			return nil, "", fmt.Errorf("%q is both a --good-label and a --defect-label", key)
		case slices.Contains(l.good, key) || slices.Contains(l.defect, key):
			isDefect[i] = slices.Contains(l.defect, key)
		case slices.Contains(good, key) || slices.Contains(defect, key):
			isDefect[i], unusual = slices.Contains(defect, key), unusual || key == "1"
		case len(l.defect) == 0 && namesAny(l.good, distinct): // the other words are kinds of defect
			isDefect[i], unusual = true, true
		case len(l.good) == 0 && pair && namesAny(l.defect, distinct):
			unusual = true
		default:
			unknown = append(unknown, l.words.Values[i])
		}
		if isDefect[i] {
			sides[1] = append(sides[1], l.words.Values[i])
		} else {
			sides[0] = append(sides[0], l.words.Values[i])
		}
	}
	if len(unknown) > 0 {
		return nil, "", fmt.Errorf("in column %q it is not clear whether %s means a good part or a defect; say which with --defect-label=WORD or --good-label=WORD", l.column, tune.Some(unknown))
	}
	defects = make([]bool, len(l.words.Index))
	for row, word := range l.words.Index {
		defects[row] = isDefect[word]
	}
	if unusual {
		readAs = fmt.Sprintf("The label %s was read as a defect, and %s as good.", tune.Some(sides[1]), tune.Some(sides[0]))
	}
	return defects, readAs, nil
}

func namesAny(given, present []string) bool {
	return slices.ContainsFunc(given, func(key string) bool { return slices.Contains(present, key) })
}
