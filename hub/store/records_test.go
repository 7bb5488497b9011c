package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/internal/core"
)

// ofNewStation lets the runs of a property share one database.
func ofNewStation(runs *int, deliveries []ingest.Delivery) string {
	*runs++
	for i := range deliveries {
		deliveries[i].Station = fmt.Sprint("s", *runs)
	}
	return fmt.Sprint("s", *runs)
}

func TestAnyOrderAndAnyRepeatsGiveTheSameCountsAndLists(t *testing.T) {
	t.Parallel()
	ctx, s, runs := t.Context(), opened(t), 0
	rapid.Check(t, func(t *rapid.T) {
		type truth struct {
			wire.Inspection
			label  core.Label
			framed bool
		}
		var (
			parts      []truth
			deliveries []ingest.Delivery
		)
		for n := range rapid.IntRange(1, 12).Draw(t, "parts") {
			p := truth{Inspection: inspected(fmt.Sprint(n), rapid.SampledFrom(core.Verdicts).Draw(t, "verdict"), core.ForAudit), framed: rapid.Bool().Draw(t, "framed")}
			p.Time = noon.Add(time.Duration(rapid.IntRange(0, 3*24*3).Draw(t, "time"))*20*time.Minute + time.Duration(n)*time.Second)
			p.Context = core.Context{}.With(core.Context{core.Lot: rapid.SampledFrom([]string{"", "A", "B"}).Draw(t, "lot")})
			deliveries = append(deliveries, delivery(p.Inspection))
			if p.framed {
				deliveries = append(deliveries, frameFor(p.ID, p.ID+"f"), frameFor(p.ID, p.ID+"g"))
			}
			for i, label := range rapid.SliceOfN(rapid.SampledFrom([]core.Label{core.Good, core.Defect}), 0, 2).Draw(t, "labels") {
				p.label, deliveries = label, append(deliveries, lineLabel(p.Inspection, fmt.Sprint(p.ID, "l", i), label, noon.Add(time.Duration(100+i)*time.Hour)))
			}
			parts = append(parts, p)
		}
		station := ofNewStation(&runs, deliveries)
		sent := rapid.Permutation(slices.Concat(deliveries, deliveries)).Draw(t, "order")
		for some := range slices.Chunk(sent, len(sent)/2) {
			require.NoError(t, s.Keep(ctx, some))
		}

		from := noon.Add(time.Duration(rapid.IntRange(-1, 40).Draw(t, "from")) * time.Hour)
		slices.SortFunc(parts, func(a, b truth) int { return b.Time.Compare(a.Time) })
		for _, f := range []Filter{{}, {From: from, To: from.Add(time.Duration(rapid.IntRange(1, 60).Draw(t, "hours")) * time.Hour)}, {Lot: "A"}, {Overridden: true}, {Framed: true, From: from}} {
			f.Station = station
			var want, got []string
			for _, p := range parts {
				if !p.Time.Before(f.From) && (f.To.IsZero() || p.Time.Before(f.To)) && (f.Lot == "" || f.Lot == p.Context[core.Lot]) &&
					(!f.Overridden || p.label.Overrides(p.Verdict)) && (!f.Framed || p.framed) {
					want = append(want, p.ID+string(p.label))
				}
			}
			for skip := int64(0); skip < 12; skip += 5 {
				for _, i := range must(s.Search(ctx, f, ByTime, skip, 5)) {
					got = append(got, i.ID+string(i.Label))
				}
			}
			require.Equal(t, want, got, "%+v", f)
			require.EqualValues(t, len(want), must(s.Count(ctx, f)), "%+v", f)
		}
	})
}

func TestGapsAreWhatIsNeitherHeldNorReportedLost(t *testing.T) {
	t.Parallel()
	ctx, s, runs := t.Context(), opened(t), 0
	rapid.Check(t, func(t *rapid.T) {
		held, lost, highest := map[uint64]bool{}, map[uint64]bool{}, uint64(0)
		var deliveries []ingest.Delivery
		for n, seq := range rapid.SliceOfN(rapid.Uint64Range(1, 40), 1, 30).Draw(t, "seqs") { // a clone repeats some
			record := wire.Loss{ID: fmt.Sprint(n), Kind: "from_the_future", Time: noon, Epoch: "e", Seq: seq}
			if held[seq], highest = true, max(highest, seq); n%5 == 4 {
				first := rapid.Uint64Range(1, 40).Draw(t, "first")
				last := first + rapid.Uint64Range(0, 9).Draw(t, "more")
				record.Kind, record.Ranges, highest = wire.LossKind, [][2]uint64{{first, last}}, max(highest, last)
				for ; first <= last; first++ {
					lost[first] = true
				}
			}
			deliveries = append(deliveries, delivery(record))
		}
		want := Ledger{Station: ofNewStation(&runs, deliveries), Epoch: "e", Received: int64(len(held))}
		for some := range slices.Chunk(deliveries, 8) {
			require.NoError(t, s.Keep(ctx, some))
		}
		var missing, inGaps []int64
		for seq := uint64(1); seq <= highest; seq++ {
			if !held[seq] && lost[seq] {
				want.Lost++
			} else if !held[seq] {
				want.Missing, missing = want.Missing+1, append(missing, int64(seq))
			}
		}
		require.Contains(t, must(s.Ledgers(ctx)), want)
		for _, gap := range must(s.Gaps(ctx, want, 100)) {
			for seq := gap[0]; seq <= gap[1]; seq++ {
				inGaps = append(inGaps, seq)
			}
		}
		require.Equal(t, missing, inGaps)
		require.Len(t, must(s.Events(ctx, Filter{Station: want.Station}, "", 100)), len(deliveries))
	})
}

func TestALabelOutlivesItsShedInspection(t *testing.T) {
	s := opened(t)
	require.NoError(t, s.Keep(t.Context(), []ingest.Delivery{frameFor("1", "f"), lineLabel(inspected("1", core.Pass, core.NotSampled), "l", core.Defect, noon)}))
	i := must(s.Inspection(t.Context(), Ref{"s", "1"}))
	assert.True(t, i.Partial && i.Framed)
	assert.EqualValues(t, 1, must(s.Count(t.Context(), Filter{Overridden: true})))
}

func FuzzWhatPassesCheckCanBeStored(f *testing.F) {
	i := inspected("1", core.Pass, core.ForAudit)
	for _, d := range []ingest.Delivery{delivery(i), frameFor("1", "f"), lineLabel(i, "l", core.Good, noon)} {
		f.Add([]byte(d.JSON))
	}
	f.Add([]byte(`{"id":"x","kind":"loss","time":"1970-01-01T00:00:00Z","seq":4611686018427387903,"ranges":[[0,4611686018427387903]]}`))
	f.Add([]byte(`{"id":"y","kind":"label","time":"2027-01-01T00:00:00Z","inspection":"\u0000","label":"good","seconds":1e308}`))
	s := opened(f)
	f.Fuzz(func(t *testing.T, record []byte) {
		d := ingest.Delivery{Station: "s", JSON: record, Picture: []byte("a picture")}
		if json.Unmarshal(record, &d.Header) == nil && Check(d) == nil {
			require.NoError(t, s.Keep(t.Context(), []ingest.Delivery{d}))
			must(s.Ledgers(t.Context()))
		}
	})
}

func TestWhatArrivedWhileTheClockWasUnsetIsNotOld(t *testing.T) {
	ctx, s := t.Context(), opened(t)
	keepFramed(t, s, inspected("a", core.Review, core.ForReview))
	for _, table := range []string{"records", "frames"} {
		require.NoError(t, s.write(ctx, func(tx *sqlx.Tx) error { return run(ctx, tx, `UPDATE `+table+` SET received = 60000`) }))
	}
	limits := Retention{Frames: day, Records: day}
	assert.Zero(t, must(s.Prune(ctx, limits, time.Now())))
	assert.Equal(t, Pruned{Frames: 1, Records: 2}, must(s.Prune(ctx, limits, time.Now().Add(2*day))))
}

func TestRetentionNeverTakesWhatHasALabel(t *testing.T) {
	ctx, s := t.Context(), opened(t)
	for _, id := range []string{"old", "labelled", "new"} { // all with the same bytes
		keepFramed(t, s, inspected(id, core.Review, core.ForReview))
		time.Sleep(2 * time.Millisecond)
	}
	give(t, s, "labelled", FromQueue, core.Defect)
	framed := func() (ids []string) {
		for _, id := range []string{"old", "labelled", "new"} {
			_, _, err := s.Picture(ctx, Ref{"s", id})
			if err == nil {
				ids = append(ids, id)
			}
			_, lack := s.pictures.get(must(parse(frameFor(id, "f"))).asFrame().file())
			assert.Equal(t, err, lack, "a file goes with its row")
		}
		assert.EqualValues(t, len(ids), must(s.Count(ctx, Filter{Framed: true})))
		return ids
	}
	nextYear := time.Now().AddDate(1, 0, 0)

	assert.Zero(t, must(s.Prune(ctx, Retention{}, nextYear)))
	must(s.Prune(ctx, Retention{FrameBytes: 10, Frames: day, Records: day}, time.Now()))
	assert.Equal(t, []string{"labelled", "new"}, framed())
	must(s.Prune(ctx, Retention{Frames: day, Records: day}, nextYear))
	assert.Equal(t, []string{"labelled"}, framed())
	assert.Zero(t, must(s.QueueLength(ctx, RuleRef{})))
	assert.Len(t, must(s.Search(ctx, Filter{}, ByTime, 0, 10)), 1)
	assert.Equal(t, "labelled", must(s.Record(ctx, Ref{"s", "labelled"})).ID)
	assert.EqualValues(t, 3, must(s.Count(ctx, Filter{})), "the figures stay")
}
