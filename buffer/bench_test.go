package buffer

import (
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"andon/internal/rig"
)

// BenchmarkOutbox has many writers each wait until their record is synced, and gives the outbox's
// rate as a share of bare bbolt's.
func BenchmarkOutbox(b *testing.B) {
	for _, load := range []struct {
		name                 string
		writers, each, bytes int
	}{{"records", 1000, 100, 0}, {"frames", 32, 60, 100_000}} {
		b.Run(load.name, func(b *testing.B) {
			body, blob := blobFor(1, 500), blobFor(2, load.bytes)
			all := func(write func() error) {
				var writers sync.WaitGroup
				for range load.writers {
					writers.Go(func() {
						for range load.each {
							if err := write(); err != nil {
								b.Error(err)
							}
						}
					})
				}
				writers.Wait()
			}
			var ours, bare rig.Stopwatch
			for b.Loop() {
				folder := open(b, b.TempDir(), 1<<40)
				ours.Time(func() {
					all(func() error {
						return folder.Outbox.Write(func(batch *Batch) {
							batch.Add(Records, Tag{"inspection", "crack", "pass", "L7"}, blob, func(Stamp) []byte { return body })
						}).Wait()
					})
				})
				require.NoError(b, folder.Close())

				write, stop := bareBolt(b, slices.Concat(body, blob))
				bare.Time(func() { all(write) })
				stop()
			}
			ours.Compare(b, bare, "bbolt", b.N*load.writers*load.each)
		})
	}
}

// bareBolt commits together all that came while the commit before was being synced. That is
// quicker than bbolt's own Batch, which waits for a timer.
func bareBolt(b *testing.B, value []byte) (write func() error, stop func()) {
	db, err := bolt.Open(filepath.Join(b.TempDir(), "bare.db"), 0o600, &bolt.Options{FreelistType: bolt.FreelistMapType, InitialMmapSize: 1 << 30})
	require.NoError(b, err)
	type group struct {
		records int
		err     error
		done    chan struct{}
	}
	var (
		mu     sync.Mutex
		next   *group
		seq    uint64
		groups = make(chan *group, 1)
	)
	go func() {
		for g := range groups {
			mu.Lock()
			next = nil
			mu.Unlock()
			g.err = db.Update(func(tx *bolt.Tx) error {
				bucket, err := tx.CreateBucketIfNotExists([]byte("records"))
				for i := 0; i < g.records && err == nil; i++ {
					seq, bucket.FillPercent = seq+1, 1
					err = bucket.Put(seqKey(seq), value)
				}
				return err
			})
			close(g.done)
		}
	}()
	return func() error {
		mu.Lock()
		if next == nil {
			next = &group{done: make(chan struct{})}
			groups <- next
		}
		g := next
		g.records++
		mu.Unlock()
		<-g.done
		return g.err
	}, func() { close(groups); require.NoError(b, db.Close()) }
}

// BenchmarkOpenWithAMillionWaiting includes the check of every page and every record's checksum.
func BenchmarkOpenWithAMillionWaiting(b *testing.B) {
	path := b.TempDir()
	folder := open(b, path, 1<<40)
	for range 100 {
		write(b, folder.Outbox, 10_000, Passes, 0)
	}
	require.NoError(b, folder.Close())
	var opening rig.Stopwatch
	for b.Loop() {
		opening.Time(func() { folder = open(b, path, 1<<40) })
		stats, _ := folder.Outbox.Stats()
		require.Equal(b, 1_000_000, stats.Waiting())
		require.NoError(b, folder.Close())
	}
	b.ReportMetric((opening.CPU / time.Duration(b.N)).Seconds(), "cpu-s/op")
}
