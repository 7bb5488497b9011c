package doctor

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/spoil"
)

func TestABlindCameraGivesErrorsFromItsFirstPicture(t *testing.T) {
	t.Parallel()
	sound, hiss := parts(t, steel(), 1, 30), spoil.Fault{Kind: spoil.Noise, Amount: 3}
	for cause, picture := range map[drift.Cause]*core.Survey{drift.TooDark: blank(t, 6, hiss), drift.TooBright: blank(t, 255), drift.Obstructed: blank(t, 105, hiss)} {
		for _, before := range []int{10, 200} {
			l := newLine(drift.Files, false, time.Second)
			l.run(sound, before)
			l.run([]*core.Survey{picture}, 150)
			assert.Equal(t, 150, l.errors, cause)
			require.Equal(t, []drift.Cause{cause}, l.causes())
			assert.True(t, l.Open[0].Blind)
			l.run(sound, 30)
			assert.Equal(t, 150, l.errors, cause)
			assert.Empty(t, l.Open, cause)
		}
	}
}

func TestAMaskDoesNotHideThatTheRestIsBlank(t *testing.T) {
	t.Parallel()
	masked := func(img gocv.Mat) *core.Survey {
		left := img.ColRange(0, img.Cols()/3)
		defer left.Close()
		left.SetTo(gocv.Scalar{})
		return survey(t, img)
	}
	l := newLine(drift.Video, false, time.Second)
	for id := range 30 {
		l.show(masked(steel().Still(1+id)), 0.1)
	}
	fog := steel().Still(1)
	fog.SetTo(gocv.NewScalar(230, 230, 230, 0))
	l.show(masked(fog), 0.1)
	assert.Equal(t, 1, l.errors)
}

func TestWhatIsDarkOrEmptyByNatureIsNotBlind(t *testing.T) {
	t.Parallel()
	sound, black := parts(t, steel(), 1, 30), []*core.Survey{blank(t, 0)}

	folder := newLine(drift.Files, false, time.Second)
	folder.run(black, 50)
	assert.Zero(t, folder.errors, "a folder of black pictures")

	store := newLine(drift.Video, true, time.Second)
	store.run(sound, 100)
	store.run(parts(t, steel(), 1, 10, spoil.Fault{Kind: spoil.Dim, Amount: 0.97}), 20)
	store.Shift = "night"
	store.run(black, 100)
	assert.Zero(t, store.errors, "a scene that is barely lit, and a night shift's own darkness")

	empty := steel().Frame(0)
	corner := empty.RowRange(100, 140)
	defer empty.Close()
	running := newLine(drift.Video, true, time.Second)
	running.run(sound, 100)
	running.run([]*core.Survey{survey(t, corner)}, 100)
	assert.Zero(t, running.errors, "a belt that has run empty")
}

func TestALiveCameraDoesNotLearnDarknessUnlessAPersonSaysSo(t *testing.T) {
	t.Parallel()
	l, black := newLine(drift.Video, true, time.Second), []*core.Survey{blank(t, 16)}
	l.run(black, 50)
	assert.Equal(t, 50, l.errors)
	l.note(l.Rebase("engineer", false, l.Time))
	l.run(black, 150)
	assert.Equal(t, 50, l.errors)
	assert.Empty(t, l.Open)
}

func TestFreezingIsJudgedByTheSourceAndItsPast(t *testing.T) {
	t.Parallel()
	moving := parts(t, steel(), 1, 30)
	const never = 1000
	for name, c := range map[string]struct {
		feed            drift.Feed
		past            string
		partIDs         bool
		secondsToErrors int
	}{
		"files":                        {drift.Files, "moving", false, 9},
		"files that always repeated":   {drift.Files, "same", true, never},
		"MJPEG":                        {drift.Frames, "moving", false, 10},
		"video, noisy when still":      {drift.Video, "still", false, 30},
		"video, never seen still":      {drift.Video, "moving", false, 300},
		"video of a still scene":       {drift.Video, "same", false, never},
		"video with keyframes":         {drift.Video, "keyframes", false, never},
		"video, with other parts due":  {drift.Video, "moving", true, 1},
		"a recording of a stopped one": {drift.Recording, "moving", false, never},
	} {
		l := newLine(c.feed, c.feed != drift.Files && !c.partIDs, time.Second)
		for i := range 120 {
			switch c.past {
			case "moving":
				l.show(moving[i%30], 0.1)
			case "still":
				l.show(moving[0], 0.1)
			case "keyframes":
				l.repeat(moving[i/4], 0.1)
			default:
				l.repeat(moving[0], 0.1)
			}
		}
		for i := range never {
			if c.partIDs {
				l.Part = strconv.Itoa(i)
			}
			l.repeat(moving[0], 0.1)
		}
		assert.Equal(t, never-c.secondsToErrors, l.errors, name)
		if c.secondsToErrors < never {
			assert.Contains(t, l.causes(), drift.Frozen, name)
			l.run(moving, 3)
			assert.Contains(t, l.cleared, drift.Frozen, name)
		}
	}
}

func TestNoChangeoverOrRestartLetsABlindOrFrozenCameraPass(t *testing.T) {
	t.Parallel()
	sound, cover := parts(t, steel(), 1, 30), blank(t, 105, spoil.Fault{Kind: spoil.Noise, Amount: 3})
	for name, change := range map[string]func(*line){
		"SKU":     func(l *line) { l.SKU = "B" },
		"shift":   func(l *line) { l.Shift = "night" },
		"zone":    func(l *line) { l.SKU, l.Zone = "B", "its own" },
		"restart": func(l *line) { l.restart(t) },
	} {
		for fault, show := range map[string]func(*line){"covered": func(l *line) { l.show(cover, 0.1) }, "frozen": func(l *line) { l.repeat(sound[0], 0.1) }} {
			l := newLine(drift.Files, false, time.Second)
			l.run(sound, 40)
			for l.errors < 3 {
				show(l)
			}
			change(l)
			for range 60 {
				show(l)
			}
			assert.Equal(t, 63, l.errors, "%s, %s", fault, name)
			l.run(sound, 60)
			assert.Equal(t, 63, l.errors, "%s, %s", fault, name)
			assert.False(t, l.Ledger.Blind(), "%s, %s", fault, name)
		}
	}

	l := newLine(drift.Files, false, time.Second)
	l.run(sound, 40)
	l.SKU = "B"
	l.run([]*core.Survey{cover}, 10)
	assert.Equal(t, 10, l.errors, "covered at the changeover")
}

func TestACameraThatIsFrozenFromItsStartIsNormalOnlyOnAPersonsWord(t *testing.T) {
	t.Parallel()
	l, still := newLine(drift.Frames, false, time.Second), parts(t, steel(), 1, 1)[0]
	trigger := func() {
		for range 130 {
			l.Part = strconv.Itoa(l.seen)
			l.repeat(still, 0.1)
		}
	}
	trigger()
	assert.Equal(t, 127, l.errors)
	l.note(l.Rebase("engineer", false, l.Time))
	trigger()
	assert.Equal(t, 127, l.errors)
}
