package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/hub/ingest"
	"andon/internal/core"
	"andon/internal/rig"
)

func TestReplicasThatGetTheSameRecordsAtOnceCountEachOnce(t *testing.T) {
	t.Parallel()
	const stations, parts = 20, 40
	ctx, open := t.Context(), replicas(t)
	var deliveries []ingest.Delivery
	for station := range stations {
		for n := range parts {
			i := inspected(fmt.Sprint(n), core.Review, core.ForReview)
			i.Epoch, i.Seq = "e", uint64(n+1)
			some := []ingest.Delivery{delivery(i)}
			if n < 2 {
				some = append(some, frameFor(i.ID, i.ID+"f"))
			}
			if n%2 == 0 {
				some = append(some, lineLabel(i, i.ID+"l", core.Defect, noon))
			}
			for _, d := range some {
				d.Station = fmt.Sprint("s", station)
				deliveries = append(deliveries, d)
			}
		}
	}
	var writing sync.WaitGroup
	for _, replica := range []*Store{open(), open(), open()} {
		own := slices.Clone(deliveries)
		rand.Shuffle(len(own), func(i, j int) { own[i], own[j] = own[j], own[i] })
		writing.Go(func() {
			for some := range slices.Chunk(own, 300) {
				assert.NoError(t, replica.Keep(ctx, some))
			}
		})
	}
	writing.Wait()
	s := open()
	assert.EqualValues(t, stations*parts, must(s.Count(ctx, Filter{})))
	assert.EqualValues(t, stations*parts/2, must(s.Count(ctx, Filter{Label: core.Defect})))
	assert.EqualValues(t, stations*2, must(s.Count(ctx, Filter{Framed: true})))
	assert.EqualValues(t, stations, must(s.QueueLength(ctx, RuleRef{})))
	assert.EqualValues(t, stations*2, must(one[int](ctx, s.db, `SELECT COUNT(*) FROM spans WHERE epoch = 'e' AND first_seq = 1 AND last_seq = ?`, parts)))
}

func TestReplicasNeverGiveOutOneVersionTwice(t *testing.T) {
	t.Parallel()
	ctx, open := t.Context(), replicas(t)
	require.NoError(t, open().NoteStatuses(ctx, []Report{{Station: "s"}}))
	var pushing sync.WaitGroup
	for _, replica := range []*Store{open(), open(), open()} {
		pushing.Go(func() {
			for range 5 {
				_, err := replica.Push(ctx, Change{}, []string{"s"}, func(_ Station, _ *Policy, version int64) (Policy, error) {
					return Policy{Body: fmt.Sprint(version)}, nil
				})
				assert.NoError(t, err)
			}
		})
	}
	pushing.Wait()
	assert.EqualValues(t, 15, must(open().Wanted(ctx, "s")).Version)
}

func TestTextThatADatabaseCouldRefuseIsStored(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), opened(t)
	noise := func(bytes int) string { // which does not compress, and grows where it is cleaned
		var text strings.Builder
		for range bytes {
			text.WriteByte(byte(rand.IntN(2) * rand.IntN(127)))
		}
		return text.String()
	}
	i := inspected(noise(maxID-1)+"\x00", core.Pass, core.ForAudit)
	i.Class, i.Epoch, i.Seq, i.Context = noise(20_000), noise(maxID), 1, core.Context{}
	for _, key := range []core.ContextKey{core.Part, core.Lot, core.SKU, core.Shift, core.Supplier} {
		i.Context[key] = noise(core.MaxContextValue)
	}
	for len(i.Context) <= 4*core.MaxContextKeys { // as many as a station can gather
		i.Context[core.ContextKey(fmt.Sprint("key", len(i.Context)))] = noise(core.MaxContextValue)
	}
	label := wire.Label{Context: i.Context, ID: noise(maxID), Kind: wire.LabelKind, Time: noon, Inspection: i.ID, Label: core.Defect, Class: noise(20_000)}
	require.NoError(t, s.Keep(ctx, []ingest.Delivery{frameFor(i.ID, "f"), delivery(label)}))
	require.NoError(t, s.Keep(ctx, []ingest.Delivery{delivery(i), delivery(i)}))
	assert.EqualValues(t, 1, must(s.Count(ctx, Filter{Label: core.Defect, Framed: true})))
	assert.Equal(t, i.Class, must(s.Record(ctx, Ref{"s", i.ID})).Class)
}

func TestADutyHasOneHolderAndEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	ctx, place := t.Context(), newPlace(t)
	a, b := connected(t, place), connected(t, place)
	held, release, err := a.Hold(ctx, Couriering)
	require.NoError(t, err)
	brief, stop := context.WithTimeout(ctx, 200*time.Millisecond)
	defer stop()
	_, _, err = b.Hold(brief, Couriering)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	must(all[bool](ctx, b.db, `SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`))
	_, releaseNext, err := b.Hold(ctx, Couriering)
	require.NoError(t, err)
	rig.Wait(t, "the first holder to notice", func() bool { return held.Err() != nil })
	release()
	releaseNext()
	_, release, err = a.Hold(ctx, Couriering)
	require.NoError(t, err)
	release()
}

func TestWrongServersAreRefusedWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	place, other := newPlace(t), newPlace(t)
	connected(t, place)
	for want, spoil := range map[string]func(*Servers){
		"in another bucket":     func(s *Servers) { s.Bucket = other.Bucket },
		"of another database":   func(s *Servers) { s.Database = other.Database },
		"authentication failed": func(s *Servers) { s.Password += "hidden" },
		"403":                   func(s *Servers) { s.Bucket.Secret += "hidden" },
		"DATABASE_PASSWORD":     func(s *Servers) { s.Database = strings.Replace(s.Database, "@", ":hidden@", 1) },
		"must look like":        func(s *Servers) { s.Database = strings.Replace(s.Database, "@", ":hidden%/@", 1) },
		"BUCKET_SECRET":         func(s *Servers) { s.Bucket.URL = strings.Replace(s.Bucket.URL, "//", "//key:hidden@", 1) },
	} {
		wrong := place
		spoil(&wrong)
		_, err := Connect(t.Context(), wrong)
		require.ErrorContains(t, err, want)
		for _, secret := range []string{"hidden", place.Password, place.Bucket.Secret, place.Bucket.KeyID} {
			assert.NotContains(t, err.Error(), secret)
		}
	}
}

func TestADatabaseOffLoopbackNeedsTLSUnlessItsURLSaysOtherwise(t *testing.T) {
	strict := must(Servers{Database: "postgres://andon@db.example/andon"}.config())
	assert.Equal(t, "db.example", strict.TLSConfig.ServerName)
	assert.False(t, strict.TLSConfig.InsecureSkipVerify)
	assert.Empty(t, strict.Fallbacks)
	assert.Nil(t, must(Servers{Database: "postgres://andon@db.example/andon?sslmode=disable"}.config()).TLSConfig)
}
