package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A breach is one way of breaking a promise.
type breach string

const (
	lostRecord        breach = "a confirmed record is lost, and no loss that is due explains it"
	lostLabel         breach = "a label is lost"
	lostPart          breach = "a file was never inspected"
	changedRecord     breach = "the hub holds other bytes than the station confirmed"
	countedTwice      breach = "something is counted twice"
	unexplainedSeq    breach = "a seq neither arrived nor is named in a loss record"
	undueLoss         breach = "a loss record that no fault explains"
	falsePass         breach = "a failure or a defect was not stopped"
	wrongVerdict      breach = "a verdict does not follow from its score and thresholds"
	wrongScore        breach = "a score is not the named model's for that picture"
	foreignThresholds breach = "thresholds belong to another model or version"
	forgottenPolicy   breach = "a confirmed policy was forgotten"
	crashed           breach = "a process ended by itself, or logged a race or a panic"
)

// violations counts each breach, and keeps its first few cases.
type violations struct {
	mu     sync.Mutex
	counts map[breach]int
	cases  map[breach][]string
}

func newViolations() *violations {
	return &violations{counts: map[breach]int{}, cases: map[breach][]string{}}
}

func (v *violations) add(b breach, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.counts[b]++; v.counts[b] <= 5 {
		v.cases[b] = append(v.cases[b], fmt.Sprintf(format, args...))
	}
}

func (v *violations) breaches() []breach {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Sorted(maps.Keys(v.counts))
}

func (v *violations) String() string {
	var text strings.Builder
	for _, b := range v.breaches() {
		v.mu.Lock()
		fmt.Fprintf(&text, "%d times, %s:\n  %s\n", v.counts[b], b, strings.Join(v.cases[b], "\n  "))
		v.mu.Unlock()
	}
	return text.String()
}
