package folder

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

// fill makes hard links, which is much quicker than making files.
func fill(t testing.TB, folders, filesEach int) string {
	root := t.TempDir()
	for folder := range folders {
		path := filepath.Join(root, fmt.Sprint(folder))
		require.NoError(t, os.Mkdir(path, 0o755))
		for file := range filesEach {
			if name := fmt.Sprint(file, ".jpg"); file%1000 < 2 {
				rig.WriteFile(t, path, name, "old")
			} else {
				require.NoError(t, os.Link(filepath.Join(path, fmt.Sprint(file/1000*1000, ".jpg")), filepath.Join(path, name)))
			}
		}
	}
	return root
}

func drain(t testing.TB, w *Watcher) (names []string) {
	require.NoError(t, w.Poll())
	for file, found := w.Next(); found; file, found = w.Next() {
		w.Take(file, VersionOf(file, nil, false))
		names = append(names, file.Name)
	}
	return names
}

func TestPollingAloneFindsEveryChange(t *testing.T) {
	root := fill(t, 2*checksPerPoll, 5)
	w := NewWatcher(root, nil, Timing{}, false)
	require.Len(t, drain(t, w), 10*checksPerPoll)

	require.NoError(t, os.MkdirAll(filepath.Join(root, "7/new/deep"), 0o755))
	changes := []string{"3/1.jpg", "100/5.jpg", "7/new/deep/a.jpg", "top.jpg"}
	for _, name := range changes {
		rig.WriteFile(t, root, name, "changed")
	}
	var found []string
	rig.Wait(t, "the changes", func() bool {
		found = append(found, drain(t, w)...)
		return len(found) >= len(changes)
	})
	for range 20 {
		found = append(found, drain(t, w)...)
	}
	require.ElementsMatch(t, changes, found)
}

// BenchmarkIdle reports the share of a core that watching 100,000 files takes, at the real pace.
func BenchmarkIdle(b *testing.B) {
	for _, folders := range []int{1, 1000} {
		b.Run(fmt.Sprint(folders, " folders"), func(b *testing.B) {
			w := NewWatcher(fill(b, folders, 100_000/folders), nil, Timing{Poll: 250 * time.Millisecond, Forget: time.Hour}, false)
			require.Len(b, drain(b, w), 100_000)
			before := rig.ProcessorTime()
			for b.Loop() {
				w.Wait(b.Context(), nil)
				drain(b, w)
				w.Expire(false)
			}
			b.ReportMetric(100*float64(rig.ProcessorTime()-before)/float64(b.Elapsed()), "%core")
		})
	}
}
