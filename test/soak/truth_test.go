package soak

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"gocv.io/x/gocv"

	"andon/agent/wire"
	"andon/decide"
	"andon/infer"
	"andon/internal/core"
	"andon/internal/picture"
	"andon/internal/rig"
	"andon/internal/rig/tinymodel"
	"andon/internal/simline"
)

// truth is what the right answer to each picture is, worked out without the station's code. Every
// model scores a picture as its brightness times a gain of the model's own, and the simulator's
// defective parts are lit more brightly than its good ones.
type truth struct {
	plant  *plant
	stills []still
	video  string
	zone   core.Zone
	// centred is the least and the greatest brightness of the zone with a part in its middle.
	centred [2]float64

	mu       sync.Mutex
	random   *rand.Rand
	gains    map[core.ModelHash]float64
	policies []policy // by version; 0 is the config
}

type still struct {
	png        []byte
	label      core.Label
	brightness float64
}

type model struct {
	path   string
	hash   core.ModelHash
	bundle []byte
}

// A policy gives all rules the same model and thresholds.
type policy struct {
	version int64
	model   core.ModelHash
	decide.Thresholds
}

func newTruth(p *plant) *truth {
	options := simline.Default()
	options.Seed, options.Width, options.Height, options.FPS, options.Parts = *seed, 160, 96, 15, 64
	belt, err := simline.New(options)
	p.must(err)
	t := &truth{
		plant: p, video: filepath.Join(p.folder, "belt.mp4"), zone: belt.Zone(), centred: [2]float64{1, 0},
		random: rand.New(rand.NewPCG(*seed, 1)), gains: map[core.ModelHash]float64{},
	}
	// The simulator's own video has a single keyframe, for which each new connection would wait a whole loop.
	rendered := filepath.Join(p.folder, "rendered.mp4")
	p.must(belt.WriteVideo(p.t.Context(), rendered))
	p.must(exec.Command(rig.Tool(p.t, "ffmpeg"), "-i", rendered, "-c:v", "libx264", "-preset", "ultrafast", "-g", "8", t.video).Run())
	for _, part := range belt.Truth() {
		image := belt.Still(part.ID)
		plain := brightness(image)
		t.centred = [2]float64{min(t.centred[0], plain), max(t.centred[1], plain)}
		lit := 0.2 + 0.15*t.random.Float64()
		if part.Label == core.Defect {
			lit = 0.5 + 0.3*part.Severity
		}
		image.MultiplyFloat(float32(lit / plain))
		png, err := picture.EncodePNG(image)
		t.stills = append(t.stills, still{png, part.Label, brightness(image)})
		p.must(err)
		p.must(image.Close())
	}
	return t
}

func brightness(image gocv.Mat) float64 {
	mean := image.Mean()
	return (mean.Val1 + mean.Val2 + mean.Val3) / 3 / 255
}

const broken = "broken"

// part names the n-th part so that its name tells its picture. One in fifty cannot be decoded.
func (t *truth) part(n int) (name string, png []byte) {
	if n%50 == 49 {
		return fmt.Sprint("p", n, "-", broken), []byte("this is no picture")
	}
	i := n % len(t.stills)
	return fmt.Sprint("p", n, "-", i), t.stills[i].png
}

func (t *truth) stillOf(part string) (_ still, whole bool) {
	_, index, _ := strings.Cut(part, "-")
	i, err := strconv.Atoi(index)
	return t.stills[i], err == nil
}

func (t *truth) newModel() (m model) {
	t.mu.Lock()
	defer t.mu.Unlock()
	gain := 0.5 + 0.5*t.random.Float64()
	m.path = filepath.Join(t.plant.folder, fmt.Sprint("model-", len(t.gains), ".onnx"))
	tinymodel.Brightness(t.plant.t, m.path, gain)
	var err error
	m.bundle, m.hash, err = infer.Bundle(m.path)
	t.plant.must(err)
	t.gains[m.hash] = gain
	return m
}

// newPolicy has thresholds that no other has, which pass the good parts under that model and no others.
func (t *truth) newPolicy(model core.ModelHash) policy {
	t.mu.Lock()
	defer t.mu.Unlock()
	near := func(level float64) core.Score { return core.Score(t.gains[model] * (level + 0.03*t.random.Float64())) }
	p := policy{int64(len(t.policies)), model, decide.Thresholds{ReviewAt: near(0.38), RejectAt: near(0.6)}}
	t.policies = append(t.policies, p)
	return p
}

func (p policy) encode() []byte {
	rules := map[string]decide.RulePolicy{}
	for _, rule := range ruleIDs {
		rules[rule] = decide.RulePolicy{Model: p.model, Thresholds: &p.Thresholds}
	}
	return wire.Encode(decide.Policy{Version: p.version, Rules: rules})
}

// judge reports what is wrong with an inspection.
func (t *truth) judge(i wire.Inspection, v *violations) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i.Verdict == core.Error {
		return
	}
	gain := t.gains[i.Model]
	if i.Score != nil {
		t.judgeScore(i, gain, v)
	}
	if i.ReviewAt != nil {
		own := t.policies[min(int(i.PolicyVersion), len(t.policies)-1)]
		if (own != policy{i.PolicyVersion, i.Model, decide.Thresholds{ReviewAt: *i.ReviewAt, RejectAt: *i.RejectAt}}) {
			v.add(foreignThresholds, "%s, where that version is %+v", wire.Encode(i), own)
		}
	}
	due := core.Review
	switch {
	case i.Score == nil || i.ReviewAt == nil || i.Verdict == core.Review && i.Reason != "":
	case *i.Score < *i.ReviewAt:
		due = core.Pass
	case *i.Score >= *i.RejectAt:
		due = core.Reject
	}
	if i.Verdict != due {
		v.add(wrongVerdict, "%s should be %s", wire.Encode(i), due)
	}
}

func (t *truth) judgeScore(i wire.Inspection, gain float64, v *violations) {
	seen := float64(*i.Score) / gain
	switch i.Rule {
	case benchRule, dropRule:
		switch still, whole := t.stillOf(i.Context[core.Part]); {
		case !whole || still.label == core.Defect && i.Verdict == core.Pass:
			v.add(falsePass, "%s", wire.Encode(i))
		case math.Abs(seen-still.brightness) > 0.005:
			v.add(wrongScore, "%s should score %.3f", wire.Encode(i), gain*still.brightness)
		}
	case beltRule:
		const margin = 0.06 // for H.264, and for a part that is a frame off the middle
		if seen < t.centred[0]-margin || seen > t.centred[1]+margin {
			v.add(wrongScore, "%s shows no part: its brightness of %.3f is not in %.3f", wire.Encode(i), seen, t.centred)
		}
	}
}
