package tune

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"
)

// Finding is something about the rows that a reader of the report should know.
type Finding struct {
	Kind    FindingKind `json:"kind"`
	Message string      `json:"message"`
}

// FindingKind lets programs tell findings apart.
type FindingKind string

// The kinds of finding. The last two come from whoever read the rows.
const (
	TooFew     FindingKind = "too_few"
	Missing    FindingKind = "missing"
	Mixed      FindingKind = "mixed"
	Leak       FindingKind = "predicts_label"
	Duplicates FindingKind = "duplicates"
	WeakFolds  FindingKind = "weak_folds"
	LeftOut    FindingKind = "left_out"
	ReadAs     FindingKind = "read_as"
)

// fewRows is the size below which a class gets a finding: with none of 30 defects missed, the
// escape rate may still be a tenth.
const fewRows = 30

func check(rows Rows, s *sample) []Finding {
	findings := []Finding{}
	add := func(kind FindingKind, messages ...string) {
		for _, message := range messages {
			if message != "" {
				findings = append(findings, Finding{kind, message})
			}
		}
	}
	for class, name := range [classes]string{good: "good parts", defect: "defects"} {
		if n := s.rows[class]; n < fewRows {
			add(TooFew, fmt.Sprintf("Too few labelled %s to conclude much: there are %d. Label at least %d, and better 100.", name, n, fewRows))
		}
	}
	add(Missing, missing(rows, ShiftColumn)...)
	add(Missing, missing(rows, CameraColumn)...)
	add(Missing, missingHours(rows.Time))
	if cameras := rows.column(CameraColumn); cameras != nil && len(cameras.Values) > 1 {
		add(Mixed, fmt.Sprintf("The rows come from %d cameras. Thresholds do not carry over from one camera to another: tune each on its own rows.", len(cameras.Values)))
	}
	add(Leak, leaks(rows, s)...)
	add(Duplicates, duplicates(rows))
	return findings
}

func missing(rows Rows, name string) (messages []string) {
	column := rows.column(name)
	if column == nil {
		return nil
	}
	var noRows, noDefects, noGood []string
	for value, n := range column.sizes(rows) {
		switch word := column.Values[value]; {
		case word == "" && n[good]+n[defect] > 0:
			messages = append(messages, fmt.Sprintf("The %s is missing in %d of the rows.", name, n[good]+n[defect]))
		case word == "":
		case n[good]+n[defect] == 0:
			noRows = append(noRows, word)
		case n[defect] == 0:
			noDefects = append(noDefects, word)
		case n[good] == 0:
			noGood = append(noGood, word)
		}
	}
	for i, values := range [][]string{noRows, noDefects, noGood} {
		if len(values) > 0 {
			lack := []string{"rows", "defects", "good parts"}[i]
			messages = append(messages, fmt.Sprintf("There are no labelled %s from %s %s, so the figures may not hold there.", lack, name, Some(values)))
		}
	}
	if name == ShiftColumn && len(column.Values) == 1 && column.Values[0] != "" {
		messages = append(messages, fmt.Sprintf("All rows are from shift %.40q. If the line runs other shifts, they are missing.", column.Values[0]))
	}
	return messages
}

// Some quotes the first few of many values, in order, for a message.
func Some(values []string) string {
	const most = 6
	var quoted []string
	for _, value := range slices.Sorted(slices.Values(values))[:min(len(values), most)] {
		quoted = append(quoted, fmt.Sprintf("%.80q", value))
	}
	if len(values) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(values)-most))
	}
	return strings.Join(quoted, ", ")
}

const (
	hour = int64(time.Hour / time.Millisecond)
	day  = 24 * hour
)

// missingHours finds a shift's worth of the day without any row.
func missingHours(times []int64) string {
	const shift = 7
	var seen [24]bool
	clocked := false
	for _, t := range times {
		if t > 0 {
			seen[t%day/hour], clocked = true, clocked || t%day != 0
		}
	}
	longest, end, run := 0, 0, 0
	for h := range 48 {
		if run++; seen[h%24] {
			run = 0
		}
		if run > longest {
			longest, end = run, h+1
		}
	}
	if !clocked || longest < shift {
		return ""
	}
	return fmt.Sprintf("No row is from between %02d:00 and %02d:00 (UTC, if the times name a zone). If the line runs then, a shift is missing.", (end-longest)%24, end%24)
}

// duplicates goes by the id, or failing that by time and score together.
func duplicates(rows Rows) string {
	if len(rows.ID) == 0 && len(rows.Time) == 0 {
		return ""
	}
	seed := maphash.MakeSeed()
	hash := func(row int) (uint64, bool) {
		if len(rows.ID) > 0 {
			return maphash.String(seed, rows.ID[row]), rows.ID[row] != ""
		}
		// A date alone does not tell parts apart.
		return maphash.Comparable(seed, [2]uint64{uint64(rows.Time[row]), fallingKey(rows.Score[row])}), rows.Time[row]%day != 0 && rows.Time[row] != NoTime
	}
	// Sorting half of each hash takes half the passes; the few that agree are then told apart.
	order := make([]keyed, 0, len(rows.Score))
	for row := range rows.Score {
		if h, known := hash(row); known {
			order = append(order, keyed{key: h >> 31, row: int32(row)})
		}
	}
	order = sortKeyed(order)
	repeats, conflicts, example := 0, 0, len(rows.Score)
	for i := 1; i < len(order); i++ {
		for j := i - 1; j >= 0 && order[j].key == order[i].key; j-- {
			row, earlier := int(order[i].row), int(order[j].row)
			a, _ := hash(row)
			if b, _ := hash(earlier); a != b {
				continue
			}
			if repeats, example = repeats+1, min(example, row); rows.Defect[row] != rows.Defect[earlier] {
				conflicts++
			}
			break
		}
	}
	if repeats == 0 {
		return ""
	}
	what := "time and score of an earlier row"
	if len(rows.ID) > 0 {
		what = fmt.Sprintf("id of an earlier row, such as %.80q", rows.ID[example])
	}
	if conflicts > 0 {
		what += fmt.Sprintf(", %d with a different label", conflicts)
	}
	return fmt.Sprintf("Duplicates: %d of the rows repeat the %s. Each was counted, which makes the figures look surer than they are; remove them if they are the same parts.", repeats, what)
}
