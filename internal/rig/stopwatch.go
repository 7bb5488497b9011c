package rig

import (
	"runtime"
	"syscall"
	"testing"
	"time"
)

// Stopwatch adds up the time that one side of a benchmark takes. CPU is the whole process's.
type Stopwatch struct{ Wall, CPU time.Duration }

// Time runs work on a heap that has just been collected.
func (s *Stopwatch) Time(work func()) {
	runtime.GC()
	start, before := time.Now(), ProcessorTime()
	work()
	s.Wall, s.CPU = s.Wall+time.Since(start), s.CPU+ProcessorTime()-before
}

// ProcessorTime is what the whole process has used so far.
func ProcessorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Compare reports both rates, and this side's as a share of the other's: by the clock, and by CPU time.
func (s Stopwatch) Compare(b *testing.B, other Stopwatch, name string, records int) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(records)/s.Wall.Seconds(), "records/s")
	b.ReportMetric(float64(records)/other.Wall.Seconds(), name+"-records/s")
	b.ReportMetric(other.Wall.Seconds()/s.Wall.Seconds(), "of-"+name)
	b.ReportMetric(other.CPU.Seconds()/s.CPU.Seconds(), "of-"+name+"-by-cpu")
}
