package web

import (
	"fmt"
	"time"

	"andon/agent/wire"
	"andon/internal/core"
)

// lamp is the station's state in one word.
type lamp struct{ Tone, Word, Why string }

// lampLife is how long a verdict lights the lamp. A line that has stopped does not stay green.
const lampLife = 2 * time.Minute

// lampOf shows the worst of the rules' last verdicts, unless the station cannot inspect.
func lampOf(unready []string, findings []wire.Finding, last []tile, now time.Time) lamp {
	for _, f := range findings {
		if f.Blind {
			unready = append(unready, f.Text)
		}
	}
	if len(unready) > 0 {
		return lamp{string(core.Error), "Not inspecting", unready[0]}
	}
	var (
		worst  *tile
		latest time.Time
	)
	for _, t := range last {
		if t.Time.After(latest) {
			latest = t.Time
		}
		if now.Sub(t.Time).Abs() < lampLife && (worst == nil || t.Verdict.WorseThan(worst.Verdict)) {
			worst = &t
		}
	}
	switch {
	case latest.IsZero():
		return lamp{"waiting", "Ready", "No part has come since the station started."}
	case worst == nil:
		return lamp{"waiting", "No parts", "The last one came at " + clock(latest) + "."}
	default:
		return lamp{string(worst.Verdict), string(worst.Verdict), fmt.Sprintf("%s, %s", worst.CameraName, clock(worst.Time))}
	}
}
