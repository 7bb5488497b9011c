package demo

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"andon/agent"
	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/simline"
)

// Each belt has a seed of its own, so the model has seen none of the parts that it inspects.
const (
	liveSeed = 1 + iota
	lessonSeed
	pastSeed
)

func newBelt(seed uint64, change func(*simline.Options)) *simline.Belt {
	options := simline.Default()
	options.Seed, options.Speed = seed, 3
	options.Faintest = 0.55 // a visitor who reviews must be able to see each defect
	change(&options)
	belt, err := simline.New(options)
	if err != nil {
		panic(err) // the options are all constants
	}
	return belt
}

// line is the running belt, with the camera above it.
type line struct {
	*simline.Live
	latest atomic.Int64 // the id of the last part that the station was told of
}

func newLine() *line {
	return &line{Live: newBelt(liveSeed, func(*simline.Options) {}).Live()}
}

// The first letters of the part ids and lots.
const pastPrefix, livePrefix = "A", "B"

func contextOf(prefix string, id int) core.Context {
	const lotSize = 20
	return core.Context{core.Part: fmt.Sprintf("%s%05d", prefix, id), core.Lot: fmt.Sprintf("L%s%03d", prefix, 1+(id-1)/lotSize), core.SKU: "FL-80"}
}

// Truth is what only the simulator knows about the part of an id.
func (s *Site) Truth(part string) (simline.Part, bool) {
	for prefix, belt := range map[string]*simline.Belt{pastPrefix: s.past, livePrefix: s.line.Belt()} {
		if number, fits := strings.CutPrefix(part, prefix); fits {
			if id, err := strconv.Atoi(number); err == nil && id > 0 {
				return belt.Part(id), true
			}
		}
	}
	return simline.Part{}, false
}

// scan plays a code reader beside the camera: it names each part as that comes into the zone.
func (l *line) scan(ctx context.Context, station *agent.Station) error {
	const ahead = 150 * time.Millisecond
	var named core.Context
	return every(ctx, 40*time.Millisecond, func() error {
		part, near := l.PartIn(ahead)
		if !near || l.latest.Swap(int64(part.ID)) == int64(part.ID) {
			return nil
		}
		change := contextOf(livePrefix, part.ID)
		if named[core.SKU] == change[core.SKU] { // to name it again would be a changeover
			delete(change, core.SKU)
		}
		var err error
		named, err = station.SetContext(wire.ContextChange{Context: change})
		return err
	})
}

// post plays a camera that sends one picture of each part, and waits for the verdict.
func (l *line) post(ctx context.Context, station *agent.Station, rate float64) error {
	const patience = 30 * time.Second
	return every(ctx, time.Duration(float64(time.Second)/rate), func() error {
		id := int(l.latest.Add(1))
		picture, err := l.JPEG(l.Belt().Part(id).Frame)
		if err == nil {
			_, err = station.Trigger(wire.TriggerRequest{Camera: cameraID, Context: contextOf(livePrefix, id), DeadlineMS: patience.Milliseconds()}, picture)
		}
		return err
	})
}

// startChatter spares the parts that are in view already. It reports false if it had started before.
func (l *line) startChatter() bool {
	const inView, share = 3, 0.3
	return l.Break(simline.Outbreak{From: int(l.latest.Load()) + inView, Rate: share})
}
