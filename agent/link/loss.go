package link

import (
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/internal/core"
)

// lossesDue holds back while many loss records wait unacked. They are never shed, so with a broker
// and no centre they would grow without end; the outbox's ledger does not.
func lossesDue(stats buffer.Stats) bool {
	const maxWaiting = 100
	return stats.Unreported && stats.Tiers[buffer.Losses].Records < maxWaiting
}

// Header is the start of a record with the outbox's stamp.
func Header(stamp buffer.Stamp, kind wire.Kind, at time.Time) wire.Header {
	return wire.Header{ID: stamp.ID, Kind: kind, Time: at.UTC().Truncate(time.Microsecond), Epoch: stamp.Epoch, Seq: stamp.Seq}
}

func lossRecord(stamp buffer.Stamp, lost buffer.Loss) []byte {
	record := wire.Loss{
		Header: Header(stamp, wire.LossKind, time.Now()), Reason: string(lost.Reason), Detail: lost.Detail,
		Ranges: [][2]uint64{}, Counts: []wire.LossCount{},
	}
	for _, span := range lost.Ranges {
		record.Ranges = append(record.Ranges, span)
	}
	for _, c := range lost.Counts {
		record.Counts = append(record.Counts, wire.LossCount{Kind: wire.Kind(c.Kind), Rule: c.Rule, Verdict: core.Verdict(c.Verdict), Lot: c.Lot, Count: c.Records})
	}
	return wire.Encode(record)
}
