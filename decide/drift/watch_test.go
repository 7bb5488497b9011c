package drift

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
)

// oddSurvey is flat, black, white or speckled.
func oddSurvey(random *rand.Rand, kind int) *core.Survey {
	fill := func(n int) []byte {
		values := make([]byte, n)
		for i := range values {
			values[i] = []byte{0, 255, 90, byte(random.IntN(256)), byte(i % 2 * 255), byte(i / 900 * 200)}[kind]
		}
		return values
	}
	levels := fill(cells)
	return &core.Survey{
		Brightness: float64(levels[0]), Aspect: 1.5, Grain: 1, Edges: 1,
		Tones: fill(3 * core.SurveyTones), Levels: levels, Detail: fill(cells / 4), Print: random.Uint64N(3),
	}
}

func TestAWatchSurvivesAnySequenceAndStaysBounded(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		var (
			w    Watch
			o    = Observation{Time: monday, Feed: Feed(seed), OfScene: seed == 2, ReviewAt: new(core.Score(0))}
			kind int
			open = map[Cause]bool{}
		)
		for i := range 3000 {
			var changes []Change
			switch random.IntN(200) {
			case 0, 1, 2, 3:
				kind = random.IntN(6)
			case 4, 5, 6:
				o.SKU = strconv.Itoa(random.IntN(1 + i/1500*100))
			case 7:
				if i < 1500 {
					changes = w.Rebase("someone", random.IntN(4) > 0, o.Time)
				}
			}
			o.ID, o.Time, o.Survey, o.Score = strconv.Itoa(i), o.Time.Add(time.Second), oddSurvey(random, kind), new(core.Score(kind*kind))
			o.Scene = o.Time
			o.Blind = w.Screen(o)
			for _, change := range append(changes, w.Observe(o)...) {
				require.Equal(t, change.Cleared, open[change.Cause], "findings open and clear in turn")
				open[change.Cause] = !change.Cleared
			}
			if i%100 == 0 {
				_, err := json.Marshal(&w)
				require.NoError(t, err, "a NaN could not be stored")
			}
		}
		assert.LessOrEqual(t, len(w.Tracks), MaxSettings)
	}
}

func TestTheRunbookHasEveryCause(t *testing.T) {
	page, err := os.ReadFile("../../docs/runbook.md")
	require.NoError(t, err)
	for _, cause := range Causes {
		_, section, found := strings.Cut(string(page), "\n## "+string(cause)+"\n")
		require.True(t, found, cause)
		section, _, _ = strings.Cut(section, "\n## ")
		require.NotEmpty(t, cause.Steps())
		for _, step := range cause.Steps() {
			assert.Contains(t, section, step)
		}
	}
}
