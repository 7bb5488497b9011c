package buffer

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"
)

func options(quota int64) Options {
	return Options{OutboxQuota: quota, RecentQuota: 1 << 20, Log: slog.New(slog.DiscardHandler)}
}

func open(t require.TestingT, path string, quota int64) *Folder {
	folder, err := Open(path, options(quota))
	require.NoError(t, err)
	return folder
}

// closeChecked holds the figures kept in memory against a fresh reading of the whole file.
func closeChecked(t require.TestingT, folder *Folder) {
	require.NoError(t, folder.Close())
	kept, _ := folder.Outbox.Stats()
	read, err := verify(folder.Outbox.path())
	require.NoError(t, err)
	kept.DiskFull, kept.Failure, kept.MissedAcks = false, nil, 0
	require.Equal(t, read.Stats, kept)
}

// blobFor gives each seq its own bytes, so that a mix-up shows.
func blobFor(seq uint64, size int) []byte {
	blob := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seq), byte(seq >> 8)}).Read(blob)
	return blob
}

func add(b *Batch, tier Tier, blobSize int) Stamp {
	tag := Tag{Kind: tier.String(), Rule: "crack", Lot: "7"}
	return b.Add(tier, tag, blobFor(b.outbox.lastSeq+1, blobSize), func(s Stamp) []byte {
		return append([]byte(s.ID), bytes.Repeat([]byte{'.'}, 400)...)
	})
}

func write(t require.TestingT, o *Outbox, count int, tier Tier, blobSize int) (ids []string) {
	require.NoError(t, o.Write(func(b *Batch) {
		for range count {
			ids = append(ids, add(b, tier, blobSize).ID)
		}
	}).Wait())
	return ids
}

// held returns the ids in a tier, and checks their bytes.
func held(t require.TestingT, o *Outbox, tiers ...Tier) (ids []string) {
	for _, tier := range tiers {
		require.NoError(t, o.Scan(tier, 0, func(r Record) bool {
			ids = append(ids, r.ID)
			require.True(t, bytes.HasPrefix(r.Body, []byte(r.ID)))
			require.True(t, bytes.Equal(blobFor(r.Seq, len(r.Blob)), r.Blob))
			return true
		}))
	}
	return ids
}

var sendable = []Tier{ReviewFrames, Passes, KeptFrames, Records, Labels}

func remove(t require.TestingT, o *Outbox, ids ...string) {
	require.NoError(t, o.Write(func(b *Batch) { b.Remove(ids...) }).Wait())
}

// losses reports the ledger and returns every loss record in the outbox.
func losses(t require.TestingT, o *Outbox) (all []Loss) {
	require.NoError(t, o.ReportLosses(func(_ Stamp, loss Loss) []byte {
		body, _ := json.Marshal(loss)
		return body
	}).Wait())
	require.NoError(t, o.Scan(Losses, 0, func(r Record) bool {
		var loss Loss
		require.NoError(t, json.Unmarshal(r.Body, &loss))
		all = append(all, loss)
		return true
	}))
	return all
}

func covers(all []Loss, id string) bool {
	seq, _ := SeqOf(id)
	return slices.ContainsFunc(all, func(loss Loss) bool {
		return slices.ContainsFunc(loss.Ranges, func(r Range) bool { return r[0] <= seq && seq <= r[1] })
	})
}
