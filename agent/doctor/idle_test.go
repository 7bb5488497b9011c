package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/spoil"
)

// wait lets time pass without a part. Unless frozen, each glance has its own print.
func (l *line) wait(zone, whole *core.Survey, frozen bool, length time.Duration) {
	for range length / drift.GlanceEvery {
		l.Time = l.Time.Add(drift.GlanceEvery)
		fresh := *whole
		if !frozen {
			fresh.Print = l.random.Uint64()
		}
		l.note(l.Glance(drift.Glance{ID: l.Time.String(), Time: l.Time, Feed: l.Feed, Zone: zone, Whole: &fresh}))
	}
}

func emptyBelt(t testing.TB) (zone, whole *core.Survey) {
	frame := steel().Frame(0)
	middle := frame.ColRange(140, 340)
	return survey(t, middle), survey(t, frame)
}

func TestACameraThatSeesNoPartsIsFoundCoveredWithinAMinute(t *testing.T) {
	t.Parallel()
	sound, hiss := parts(t, steel(), 1, 30), spoil.Fault{Kind: spoil.Noise, Amount: 3}
	zone, whole := emptyBelt(t)
	for cause, cover := range map[drift.Cause]*core.Survey{drift.TooDark: blank(t, 6, hiss), drift.TooBright: blank(t, 255), drift.Obstructed: blank(t, 105, hiss)} {
		l := newLine(drift.Frames, false, time.Second)
		l.run(sound, 100)
		l.wait(zone, whole, false, time.Hour)
		l.wait(cover, cover, false, 20*time.Second)
		l.wait(sound[0], sound[0], false, time.Hour)
		require.Empty(t, l.opened, "a belt that stands, empty or not, and someone who leans over it")

		l.run(sound, 10)
		l.wait(cover, cover, false, time.Minute)
		require.Equal(t, []drift.Cause{cause}, l.causes())
		assert.True(t, l.Open[0].Blind)
		l.restart(t)
		l.wait(cover, cover, false, time.Hour)
		assert.Empty(t, l.cleared, cause)
		if cause == drift.TooDark {
			l.wait(zone, whole, false, 10*time.Second)
		} else {
			l.run(sound, 3)
		}
		assert.Equal(t, []drift.Cause{cause}, l.cleared)
	}
}

func TestACameraThatSeesNoPartsIsFoundFrozen(t *testing.T) {
	t.Parallel()
	sound := parts(t, steel(), 1, 30)
	zone, whole := emptyBelt(t)
	for feed, patience := range map[drift.Feed]time.Duration{drift.Frames: 20 * time.Second, drift.Video: 5 * time.Minute} {
		l := newLine(feed, false, time.Second)
		l.run(sound, 100)
		l.wait(zone, whole, true, patience)
		require.Empty(t, l.opened)
		l.wait(zone, whole, true, 30*time.Second)
		require.Equal(t, []drift.Cause{drift.Frozen}, l.causes())
		l.restart(t)
		l.wait(zone, whole, true, time.Hour)
		assert.Empty(t, l.cleared)
		l.wait(zone, whole, false, 10*time.Second)
		assert.Empty(t, l.Open)
	}
}

func TestALampThatGoesOffWithTheLineIsNormalOnAPersonsWord(t *testing.T) {
	t.Parallel()
	sound, dark := parts(t, steel(), 1, 30), blank(t, 6)
	l := newLine(drift.Frames, false, time.Second)
	l.run(sound, 100)
	l.wait(dark, dark, true, time.Minute)
	l.note(l.Rebase("maintenance", true, l.Time))
	l.restart(t)
	assert.True(t, l.Ready(), "the parts' baseline stays")
	l.run(sound, 100)
	l.wait(dark, dark, true, time.Hour)
	assert.Equal(t, []drift.Cause{drift.TooDark}, l.causes())
	assert.Empty(t, l.Open)
}
