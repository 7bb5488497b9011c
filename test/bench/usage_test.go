//go:build reference

package bench

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

func peakOf(ended *os.ProcessState) float64 {
	return float64(ended.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

// usage adds up a running process and its children: processor seconds so far, and megabytes of PSS.
func usage(b *testing.B, pid int) (seconds, megabytes float64) {
	all, err := procfs.AllProcs()
	require.NoError(b, err)
	for _, process := range all {
		stat, err := process.Stat()
		if err != nil || !slices.Contains([]int{stat.PID, stat.PPID}, pid) {
			continue
		}
		memory, err := process.ProcSMapsRollup()
		require.NoError(b, err)
		seconds, megabytes = seconds+stat.CPUTime(), megabytes+float64(memory.Pss)/1e6
	}
	return seconds, megabytes
}
