package buffer

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRecordsAndMarksOutliveTheProcess(t *testing.T) {
	path := t.TempDir()
	folder := open(t, path, 1<<30)
	epoch := folder.Outbox.Epoch()
	ids := append(write(t, folder.Outbox, 3, Passes, 0), write(t, folder.Outbox, 2, KeptFrames, 100_000)...)
	require.NoError(t, folder.Outbox.Write(func(b *Batch) {
		b.Remove(ids[0], ids[3], "junk", "0000000000000000-2")
		b.Mark("files", "a.png", "1")
		b.Mark("files", "b.png", "2")
		b.Unmark("files", "a.png")
	}).Wait())
	closeChecked(t, folder)
	assert.Error(t, folder.Outbox.Write(func(b *Batch) { add(b, Labels, 0) }).Wait())

	folder = open(t, path, 1<<30)
	defer closeChecked(t, folder)
	assert.Equal(t, []string{ids[1], ids[2], ids[4]}, held(t, folder.Outbox, sendable...))
	marks, err := folder.Outbox.Marks("files")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"b.png": "2"}, marks)
	assert.Equal(t, epoch, folder.Outbox.Epoch())
	seq, _ := SeqOf(write(t, folder.Outbox, 1, Passes, 0)[0])
	assert.EqualValues(t, 6, seq)
}

func TestConcurrentWritersGetSeqsWithoutGaps(t *testing.T) {
	folder := open(t, t.TempDir(), 1<<30)
	defer closeChecked(t, folder)
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			for range 20 {
				write(t, folder.Outbox, 1, Records, 0)
			}
		})
	}
	writers.Wait()
	ids := held(t, folder.Outbox, Records)
	require.Len(t, ids, 400)
	last, _ := SeqOf(ids[399])
	assert.EqualValues(t, 400, last)
}

func TestClonedFoldersNeverShareAnID(t *testing.T) {
	original, clone := t.TempDir(), filepath.Join(t.TempDir(), "clone")
	closeChecked(t, open(t, original, 1<<30))
	require.NoError(t, os.CopyFS(clone, os.DirFS(original)))
	a, b := open(t, original, 1<<30), open(t, clone, 1<<30)
	defer closeChecked(t, a)
	defer closeChecked(t, b)
	ofA, ofB := write(t, a.Outbox, 1, Labels, 0), write(t, b.Outbox, 1, Labels, 0)
	assert.NotEqual(t, ofA, ofB)
	remove(t, a.Outbox, ofB...)
	assert.Equal(t, ofA, held(t, a.Outbox, Labels), "the ack for one must not empty the other")
}

func TestASecondOpenFailsAtOnce(t *testing.T) {
	path := t.TempDir()
	defer closeChecked(t, open(t, path, 1<<30))
	_, err := Open(path, options(1<<30))
	assert.ErrorIs(t, err, ErrLocked)
}

// The model: whatever is written is held, acked or in exactly one loss range; the quota holds; and
// a record is shed only when nothing cheaper or, in its own tier, older is left.
func TestSheddingFollowsTheTiersAndAccountsForEverything(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		const quota = 60_000
		folder := open(r, t.TempDir(), quota)
		defer closeChecked(r, folder)
		o := folder.Outbox
		o.file.db.NoSync = true
		var live, shed []string
		tiers, shedByKind := map[string]Tier{}, map[string]uint64{}
		for range rapid.IntRange(1, 40).Draw(r, "steps") {
			if len(live) > 0 && rapid.IntRange(0, 4).Draw(r, "ack") == 0 {
				acked := rapid.SampledFrom(live).Draw(r, "acked")
				remove(r, o, acked)
				live = slices.DeleteFunc(live, func(id string) bool { return id == acked })
			}
			tier, size := rapid.SampledFrom(sendable).Draw(r, "tier"), rapid.SampledFrom([]int{0, 0, 3000, 20_000}).Draw(r, "size")
			for _, id := range write(r, o, rapid.IntRange(1, 8).Draw(r, "count"), tier, size) {
				live, tiers[id] = append(live, id), tier
			}
			slices.SortStableFunc(live, func(a, b string) int { return int(tiers[a] - tiers[b]) })
			now := held(r, o, sendable...)
			gone := len(live) - len(now)
			require.Equal(r, live[gone:], append([]string{}, now...))
			for _, id := range live[:gone] {
				shed = append(shed, id)
				shedByKind[tiers[id].String()]++
			}
			live = now
			stats, _ := o.Stats()
			require.LessOrEqual(r, stats.Bytes(), int64(quota))
			if gone > 0 {
				require.Greater(r, stats.Bytes(), int64(quota-25_000), "it sheds no more than it must")
			}
		}
		reported, counted, inRanges := losses(r, o), map[string]uint64{}, 0
		for _, loss := range reported {
			require.Equal(r, OverQuota, loss.Reason)
			for i, span := range loss.Ranges {
				inRanges += int(span[1] - span[0] + 1)
				require.True(r, i == 0 || span[0] > loss.Ranges[i-1][1]+1, "ranges that touch are joined")
			}
			for _, count := range loss.Counts {
				counted[count.Kind] += count.Records
			}
		}
		require.Equal(r, shedByKind, counted)
		require.Len(r, shed, inRanges)
		for _, id := range shed {
			require.True(r, covers(reported, id))
		}
		require.Equal(r, reported, losses(r, o), "a loss is reported once")
	})
}

func TestALongOutageLeavesASmallLedgerAndKeepsLabels(t *testing.T) {
	folder := open(t, t.TempDir(), 100_000)
	defer closeChecked(t, folder)
	label := write(t, folder.Outbox, 1, Labels, 0)
	for range 100 {
		write(t, folder.Outbox, 100, Passes, 0)
	}
	reported := losses(t, folder.Outbox)
	require.Len(t, reported, 1)
	shed := uint64(10_000 - len(held(t, folder.Outbox, Passes)))
	assert.Equal(t, []Range{{2, shed + 1}}, reported[0].Ranges)
	assert.Equal(t, []Count{{Tag{Kind: "passes", Rule: "crack", Lot: "7"}, shed}}, reported[0].Counts)
	assert.Equal(t, label, held(t, folder.Outbox, Labels))

	write(t, folder.Outbox, 1, KeptFrames, 200_000)
	assert.Len(t, held(t, folder.Outbox, Passes), int(10_000-shed), "a frame that cannot fit pushes nothing out")

	folder.Outbox.SetQuota(0)
	write(t, folder.Outbox, 1, Labels, 0)
	assert.Len(t, losses(t, folder.Outbox), 2, "loss records are never shed")
}

func TestRefusedRecordsAreSetAsideAndReported(t *testing.T) {
	folder := open(t, t.TempDir(), 1<<30)
	defer closeChecked(t, folder)
	ids := write(t, folder.Outbox, 2, KeptFrames, 50_000)
	require.NoError(t, folder.Outbox.Write(func(b *Batch) {
		b.SetAside(ids[0], "too large")
		b.SetAside(ids[0], "too large")
	}).Wait())
	assert.Equal(t, ids[1:], held(t, folder.Outbox, sendable...))
	assert.Equal(t, ids[:1], held(t, folder.Outbox, SetAside))
	assert.Equal(t, []Loss{{Cause{Refused, "too large"}, []Range{{1, 1}}, []Count{{Tag{Kind: "kept_frames", Rule: "crack", Lot: "7"}, 1}}}}, losses(t, folder.Outbox))
}

func TestTheFileLevelsOffWhenFilledAndDrained(t *testing.T) {
	const quota = 8 << 20
	folder := open(t, t.TempDir(), quota)
	defer closeChecked(t, folder)
	folder.Outbox.file.db.NoSync = true
	var sizes []int64
	for round := range 20 {
		for i := range 100 {
			write(t, folder.Outbox, 1, ReviewFrames, 20_000+(i*7919+round*104_729)%180_000)
			write(t, folder.Outbox, 5, Passes, 0)
		}
		remove(t, folder.Outbox, held(t, folder.Outbox, sendable...)...)
		info, err := os.Stat(folder.Outbox.path())
		require.NoError(t, err)
		sizes = append(sizes, info.Size())
	}
	assert.LessOrEqual(t, sizes[19], sizes[4]+reserve, sizes)
	assert.Less(t, sizes[19], int64(quota*3/2), sizes)
}
