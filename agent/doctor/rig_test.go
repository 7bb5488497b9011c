package doctor

import (
	"encoding/json"
	"image/color"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"

	"andon/capture"
	"andon/decide/drift"
	"andon/internal/core"
	"andon/internal/rig/mats"
	"andon/internal/simline"
	"andon/internal/spoil"
)

// These tests put rendered pictures through capture and drift, which may not import each other.

func TestMain(m *testing.M) { os.Exit(mats.NoneLeft(m.Run())) }

func belt(change func(*simline.Options)) *simline.Belt {
	options := simline.Default()
	options.Width, options.Height, options.DefectRate = 480, 270, 0.03
	change(&options)
	b, err := simline.New(options)
	if err != nil {
		panic(err)
	}
	return b
}

var steel = sync.OnceValue(func() *simline.Belt { return belt(func(*simline.Options) {}) })

func brass(o *simline.Options) {
	o.Seed, o.PartColour, o.BeltColour = 2, color.RGBA{R: 200, G: 160, B: 70, A: 255}, color.RGBA{R: 20, G: 70, B: 110, A: 255}
}

// survey closes the picture.
func survey(t testing.TB, img gocv.Mat, faults ...spoil.Fault) *core.Survey {
	defer img.Close()
	for _, fault := range faults {
		require.NoError(t, fault.Apply(&img, uint64(img.Sum().Val1)))
	}
	return new(capture.Measure(img))
}

func parts(t testing.TB, b *simline.Belt, first, n int, faults ...spoil.Fault) (pictures []*core.Survey) {
	for id := range n {
		pictures = append(pictures, survey(t, b.Still(first+id), faults...))
	}
	return pictures
}

func blank(t testing.TB, level float64, faults ...spoil.Fault) *core.Survey {
	return survey(t, gocv.NewMatWithSizeFromScalar(gocv.NewScalar(level, level, level, 0), 200, 200, gocv.MatTypeCV8UC3), faults...)
}

// A line feeds a watch as a station does.
type line struct {
	drift.Watch
	drift.Observation
	every   time.Duration
	random  *rand.Rand
	seen    int
	errors  int
	opened  []drift.Finding
	cleared []drift.Cause
}

func newLine(feed drift.Feed, ofScene bool, every time.Duration) *line {
	start := time.Date(2027, 3, 1, 6, 0, 0, 0, time.UTC)
	return &line{Feed: feed, OfScene: ofScene, Time: start, every: every, random: rand.New(rand.NewPCG(1, 2))}
}

// show gives a picture its own print, as a sensor's noise would.
func (l *line) show(p *core.Survey, score core.Score) {
	fresh := *p
	fresh.Print = l.random.Uint64()
	l.repeat(&fresh, score)
}

func (l *line) repeat(p *core.Survey, score core.Score) {
	l.seen++
	l.Time = l.Time.Add(l.every)
	o := l.Observation
	o.ID, o.Scene, o.Survey, o.Score, o.ReviewAt, o.Verdict = strconv.Itoa(l.seen), o.Time, p, &score, new(core.Score(0.5)), core.Pass
	if o.Blind = l.Screen(o); o.Blind != nil {
		o.Verdict, o.Score = core.Error, nil
		l.errors++
	} else if score >= 0.5 {
		o.Verdict = core.Reject
	}
	l.note(l.Observe(o))
}

func (l *line) note(changes []drift.Change) {
	for _, change := range changes {
		if change.Cleared {
			l.cleared = append(l.cleared, change.Cause)
		} else {
			l.opened = append(l.opened, change.Finding)
		}
	}
}

func (l *line) usualScore() core.Score { return core.Score(0.2 + 0.05*l.random.NormFloat64()) }

func (l *line) draw(pool []*core.Survey) *core.Survey { return pool[l.random.IntN(len(pool))] }

func (l *line) run(pool []*core.Survey, n int) {
	for range n {
		l.show(l.draw(pool), l.usualScore())
	}
}

func (l *line) causes() (causes []drift.Cause) {
	for _, f := range l.opened {
		causes = append(causes, f.Cause)
	}
	return causes
}

func (l *line) restart(t testing.TB) {
	stored, err := json.Marshal(&l.Watch)
	require.NoError(t, err)
	l.Watch = drift.Watch{}
	require.NoError(t, json.Unmarshal(stored, &l.Watch))
}
