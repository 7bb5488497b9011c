package buffer

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

func TestAFullDiskShedsRecentFramesFirstAndKeepsLabels(t *testing.T) {
	rig.OnSmallDisk(t, 16, func(disk string) {
		folder, err := Open(filepath.Join(disk, "data"), Options{OutboxQuota: 1 << 30, RecentQuota: 4 << 20, Log: options(0).Log})
		require.NoError(t, err)
		defer closeChecked(t, folder)
		o := folder.Outbox
		for i := range 40 {
			require.NoError(t, folder.Recent.Put(Inspection{ID: fmt.Sprint(i), Picture: blobFor(1, 100_000)}))
		}
		all := write(t, o, 1, Labels, 0)
		labels := slices.Clone(all)
		rig.FillDisk(t, disk)
		require.NoError(t, Save(folder, "policy", "recent frames give way to it"))

		for range 200 {
			all = slices.Concat(all, write(t, o, 1, ReviewFrames, 100_000), write(t, o, 5, Passes, 0))
			labels = append(labels, write(t, o, 1, Labels, 0)...)
			stats, _ := o.Stats()
			recent, _ := folder.Recent.Held()
			require.True(t, stats.Lost == 0 || recent == 0, "records were shed while recent frames were left")
		}
		all = append(all, write(t, o, 1, KeptFrames, 12<<20)...)
		stats, _ := o.Stats()
		assert.True(t, stats.DiskFull)
		assert.Equal(t, labels, held(t, o, Labels))
		assert.Len(t, held(t, o, Passes), 1000)
		kept, reported := held(t, o, sendable...), losses(t, o)
		for _, id := range all {
			assert.NotEqual(t, slices.Contains(kept, id), covers(reported, id), id)
		}
		assert.Equal(t, DiskFull, reported[0].Reason)
	})
}

func TestOnAFullDiskLabelsFailAloudAndDrainingRecovers(t *testing.T) {
	rig.OnSmallDisk(t, 8, func(disk string) {
		folder := open(t, filepath.Join(disk, "data"), 1<<30)
		defer closeChecked(t, folder)
		o := folder.Outbox
		confirmed := write(t, o, 1, Labels, 0)
		rig.FillDisk(t, disk)

		var refused []string
		for refused == nil {
			var ids []string
			if err := o.Write(func(b *Batch) {
				for range 50 {
					ids = append(ids, add(b, Labels, 0).ID)
				}
			}).Wait(); err != nil {
				require.ErrorIs(t, err, syscall.ENOSPC)
				refused = ids
			} else {
				confirmed = append(confirmed, ids...)
			}
		}
		require.Equal(t, confirmed, held(t, o, Labels))

		for acked := range slices.Chunk(confirmed, 200) {
			remove(t, o, acked...)
		}
		assert.Len(t, write(t, o, 100, Labels, 0), 100)
		assert.Len(t, held(t, o, Labels), 100)
		assert.True(t, covers(losses(t, o), refused[0]))
	})
}
