package soak

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
)

// written is a record that the station is known to have made, with the place that the manual gives
// it in the order of shedding.
type written struct {
	tier buffer.Tier
	sort wire.LossCount // with a count of 0
	room int            // in the outbox, at most
}

func TestOutagesThatFillTheQuotaShedInOrderAndSayExactlyWhat(t *testing.T) {
	t.Parallel()
	const quota = 100_000
	p := newPlant(t, 1, "100kB")
	s := p.stations[0]
	s.excuse(buffer.OverQuota)
	const overhead, frameRoom = 200, 16 << 10
	records := map[uint64]written{}
	note := func(seq uint64, tier buffer.Tier, kind wire.Kind, of wire.Inspection, room int) {
		s.locked(func() {
			records[seq] = written{tier, wire.LossCount{Kind: kind, Rule: of.Rule, Verdict: of.Verdict, Lot: of.Context[core.Lot]}, room}
		})
	}
	s.onConfirmed = func(i wire.Inspection, bytes int) {
		tier, frameTier := buffer.Records, buffer.ReviewFrames
		if i.Verdict == core.Pass && i.Sample.Reason == core.NotSampled {
			tier = buffer.Passes
		} else if i.Sample.Reason == core.ForAudit {
			frameTier = buffer.KeptFrames
		}
		if note(i.Seq, tier, wire.InspectionKind, i, bytes+overhead); i.Sample.Reason != core.NotSampled {
			note(i.Seq+1, frameTier, wire.FrameKind, i, frameRoom)
		}
	}
	p.start()
	drained := func() (status wire.Status) {
		p.await("the backlog to drain", func() (ok bool) {
			status, ok = s.status()
			return ok && status.Outbox.Records == 0 && len(status.Problems) == 0
		})
		return status
	}

	var outages []buffer.Range
	for _, parts := range []int{70, 220, 1100} {
		first := drained().Outbox.LastSeq + 1
		s.link.takeDown()
		for n := range parts {
			outcome := s.post()
			require.Len(t, outcome.Inspections, 1)
			i := outcome.Inspections[0]
			_, whole := p.truth.stillOf(i.Context[core.Part])
			require.Equal(t, whole, i.Verdict != core.Error, "the line goes on deciding: %s", i.Reason)
			if n%60 == 0 && whole {
				label, confirmed := s.label(outcome)
				require.True(t, confirmed)
				if note(label.Seq, buffer.Labels, wire.LabelKind, i, len(wire.Encode(label))+overhead); i.Sample.Reason != core.ForAudit {
					note(label.Seq+1, buffer.KeptFrames, wire.FrameKind, i, frameRoom)
				}
			}
		}
		status, _ := s.status()
		require.LessOrEqual(t, status.Outbox.Bytes, int64(quota))
		require.Contains(t, status.Problems, "records were dropped, and the centre has not been told yet")
		s.link.mend()
		outages = append(outages, buffer.Range{first, drained().Outbox.LastSeq})
	}
	last := drained()
	held := p.check()[s]
	p.insist()

	shed := requireExactLosses(t, held, records, last)
	var worst buffer.Tier
	for _, outage := range outages {
		worst = requireOrder(t, outage, records, shed, quota)
	}
	assert.Equal(t, buffer.Records, worst, "the longest outage reaches the last step before labels")
}

// requireExactLosses returns the seqs that the loss records name.
func requireExactLosses(t *testing.T, held *holdings, records map[uint64]written, last wire.Status) (shed map[uint64]bool) {
	shed = map[uint64]bool{}
	reported, due := map[wire.LossCount]uint64{}, map[wire.LossCount]uint64{}
	var total, arrivedAnyway uint64
	for _, loss := range held.losses {
		for _, r := range loss.Ranges {
			for seq := r[0]; seq <= r[1]; seq++ {
				require.False(t, shed[seq], "seq %d is reported twice", seq)
				if shed[seq] = true; held.seqs[place{last.Epoch, seq}] != "" {
					arrivedAnyway++
				}
				if records[seq].sort.Kind == wire.InspectionKind { // frames are also made for findings, which are not followed here
					due[records[seq].sort]++
				}
			}
		}
		for _, count := range loss.Counts {
			n := count.Count
			if total, count.Count = total+n, 0; count.Kind == wire.InspectionKind {
				reported[count] += n
			}
		}
	}
	assert.Equal(t, due, reported, "the counts by rule, verdict and lot")
	assert.Equal(t, []uint64{total, total}, []uint64{uint64(len(shed)), last.Outbox.Lost}, "the ranges and the status")
	assert.LessOrEqual(t, arrivedAnyway, uint64(6), "only the belt's last part before each cut can have been on its way")
	t.Logf("%d of %d records were shed and reported; %d of them had arrived", total, last.Outbox.LastSeq, arrivedAnyway)
	return shed
}

// requireOrder returns the most valuable tier of which an outage cost anything.
func requireOrder(t *testing.T, outage buffer.Range, records map[uint64]written, shed map[uint64]bool, quota int) (worst buffer.Tier) {
	lost, kept, room := map[buffer.Tier][]uint64{}, map[buffer.Tier][]uint64{}, map[buffer.Tier]int{}
	for _, seq := range slices.Sorted(maps.Keys(records)) {
		r := records[seq]
		if seq < outage[0] || seq > outage[1] {
			continue
		}
		if room[r.tier] += r.room; shed[seq] {
			lost[r.tier], worst = append(lost[r.tier], seq), max(worst, r.tier)
		} else if r.sort.Rule == benchRule { // the belt's also come just before and after the outage
			kept[r.tier] = append(kept[r.tier], seq)
		}
	}
	var newestLost uint64
	roomOfBetter := 0
	for tier := buffer.Labels; tier >= buffer.ReviewFrames; tier-- {
		if len(lost[tier]) > 0 {
			newestLost = max(newestLost, slices.Max(lost[tier]))
		}
		if len(kept[tier]) > 0 {
			require.Greater(t, kept[tier][0], newestLost, "one of the %s was kept, and a better or newer record shed", tier)
		}
		if tier >= worst {
			roomOfBetter += room[tier]
		}
		t.Logf("seqs %v, %s: %d shed, %d kept", outage, tier, len(lost[tier]), len(kept[tier]))
	}
	require.Greater(t, roomOfBetter, quota, "%s were shed, though they and all that is worth more would have fitted", worst)
	return worst
}
