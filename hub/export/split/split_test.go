package split_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"andon/hub/export/split"
)

var plan = split.Plan{Validation: 0.15, Test: 0.15}

// shot is a scene, laid with some strength over what all scenes share, and then given noise and brightness of its own.
func shot(scene, take uint64, strength int) *split.Thumbnail {
	common, own, noise := rand.New(rand.NewPCG(0, 0)), rand.New(rand.NewPCG(scene, 1)), rand.New(rand.NewPCG(take, 2))
	var thumbnail split.Thumbnail
	for i := range thumbnail {
		thumbnail[i] = uint8(common.IntN(130) + own.IntN(strength) + noise.IntN(2) + int(take%20))
	}
	return &thumbnail
}

func sizes(places []split.Place) map[split.Side]int {
	counts := map[split.Side]int{}
	for _, place := range places {
		counts[place.Side]++
	}
	return counts
}

func TestNothingStandsOnTwoSides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The backdrop shows how far apart different scenes usually are.
		const backdrop = 40
		var items []split.Item
		var scenes []int
		for i := range backdrop + rapid.IntRange(1, 30).Draw(t, "items") {
			item, scene := split.Item{Time: time.Unix(int64(i), 0), Lot: "backdrop" + strconv.Itoa(i%7)}, 100+i
			if i >= backdrop {
				item = split.Item{
					Time:   time.Unix(rapid.Int64Range(0, backdrop).Draw(t, "time"), 0),
					Lot:    rapid.SampledFrom([]string{"", "a", "A ", "b", "c", "d", "e"}).Draw(t, "lot"),
					Part:   rapid.SampledFrom([]string{"", "", "", "p", "P", "q", "r", "s"}).Draw(t, "part"),
					Defect: rapid.Bool().Draw(t, "defect"),
				}
				scene = i%10 + 10*rapid.IntRange(0, 1).Draw(t, "scene")
			}
			item.Thumbnail = shot(uint64(scene), uint64(i), 100)
			items, scenes = append(items, item), append(scenes, scene)
		}
		places := split.Assign(items, plan)
		same := func(a, b string) bool {
			return a != "" && strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
		}
		for i, a := range items {
			if twin := places[i].Twin; places[i].Side == split.LeftOut {
				require.NotEqual(t, split.LeftOut, places[twin].Side)
				require.True(t, same(a.Part, items[twin].Part) || scenes[i] == scenes[twin], "left out without cause")
				continue
			}
			for j, b := range items {
				if places[j].Side != split.LeftOut && (same(a.Lot, b.Lot) || same(a.Part, b.Part) || scenes[i] == scenes[j]) {
					require.Equal(t, places[i].Side, places[j].Side, "%d and %d", i, j)
				}
			}
		}
	})
}

func line(frames, perLot, strength int) (items []split.Item) {
	for i := range frames {
		items = append(items, split.Item{Time: time.Unix(int64(i), 0), Lot: strconv.Itoa(i / perLot), Defect: i%10 == 0, Thumbnail: shot(uint64(i), uint64(i), strength)})
	}
	return items
}

func TestLotsGoToTheSidesInTheOrderOfTime(t *testing.T) {
	// At a strength of 8, different parts are closer than many a copy: as in a fixture.
	for _, strength := range []int{100, 8} {
		places := split.Assign(line(200, 10, strength), plan)
		for i, place := range places {
			assert.Equal(t, split.Sides[min(i/140, 1)+min(i/170, 1)], place.Side, i)
		}
	}
}

func TestFewLots(t *testing.T) {
	for lots, want := range []map[split.Side]int{
		{}, {split.Train: 10}, {split.Train: 10, split.Test: 10}, {split.Train: 10, split.Validation: 10, split.Test: 10},
	} {
		assert.Equal(t, want, sizes(split.Assign(line(10*lots, 10, 100), plan)))
	}
	assert.Equal(t, map[split.Side]int{split.Train: 50}, sizes(split.Assign(line(50, 10, 100), split.Plan{})))
	assert.Equal(t, map[split.Side]int{split.Train: 40, split.Validation: 10}, sizes(split.Assign(line(50, 10, 100), split.Plan{Validation: 0.2})))
}

func TestAStoppedBeltIsOneScene(t *testing.T) {
	items := line(200, 1, 100)
	for i := 60; i < 190; i++ {
		items[i].Thumbnail = shot(60, uint64(i), 100)
	}
	places := split.Assign(items, plan)
	for i := 60; i < 190; i++ {
		assert.Contains(t, []split.Side{split.Train, split.LeftOut}, places[i].Side, i)
	}
	assert.Equal(t, 10, sizes(places)[split.Test])
}

func TestKeepAlikeLeavesOutOnlyTheSamePicture(t *testing.T) {
	items := line(100, 10, 1)
	items[99].Thumbnail = items[0].Thumbnail
	assert.Equal(t, map[split.Side]int{split.Train: 80, split.LeftOut: 20}, sizes(split.Assign(items, split.Plan{Test: 0.2})))
	assert.Equal(t, map[split.Side]int{split.Train: 80, split.Test: 19, split.LeftOut: 1}, sizes(split.Assign(items, split.Plan{Test: 0.2, KeepAlike: true})))
}

func BenchmarkAssign(b *testing.B) {
	for _, frames := range []int{1000, 10_000, 50_000} {
		b.Run(fmt.Sprint(frames), func(b *testing.B) {
			items := line(frames, 100, 100)
			for b.Loop() {
				split.Assign(items, plan)
			}
		})
	}
}
