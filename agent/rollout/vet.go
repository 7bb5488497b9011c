package rollout

import (
	"context"
	"fmt"
	"time"

	"andon/agent/wire"
	"andon/infer"
	"andon/infer/probe"
)

// Limits say what a new model has to fit into.
type Limits struct {
	Options  infer.Options
	Running  string        // the file of the model that it would replace, if there is one
	Deadline time.Duration // the rule's, if it has one
}

// A model is too slow if it takes this many times as long as the running one, and is not quick anyway.
const (
	slowFactor = 10
	quickMS    = 100
)

// vet returns the milliseconds that the model takes for a picture.
func vet(ctx context.Context, path string, offer wire.ModelOffer, limits Limits) (float64, error) {
	found, err := probe.TryInChild(ctx, path, limits.Options)
	if err != nil {
		return 0, err
	}
	if found.Model != offer.Model {
		return 0, fmt.Errorf("the bundle holds model %s, not %s", found.Model.Short(), offer.Model.Short())
	}
	allowed, because := offer.MaxMS, "max_ms allows"
	if allowed == 0 && limits.Deadline > 0 {
		allowed, because = float64(limits.Deadline.Milliseconds()), "the rule's deadline allows"
	} else if allowed == 0 && found.MS > quickMS && limits.Running != "" {
		if running, err := probe.TryInChild(ctx, limits.Running, limits.Options); err == nil {
			allowed, because = max(slowFactor*running.MS, quickMS), fmt.Sprintf("the running model takes %.1f ms, which allows", running.MS)
		}
	}
	if allowed > 0 && found.MS > allowed {
		return found.MS, fmt.Errorf("the model is too slow: it takes %.0f ms a picture, and %s %.0f ms; if the line has the time, push it with --max-ms", found.MS, because, allowed)
	}
	return found.MS, nil
}
