package mqtt

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// Redial runs session again whenever it returns, until ctx ends. The pause between two grows while
// sessions are short, and is spread so that a fleet does not return all at once.
func Redial(ctx context.Context, session func()) {
	const steady = 30 * time.Second
	pauses := backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 8 * time.Second}
	for ctx.Err() == nil {
		start := time.Now()
		if session(); time.Since(start) > steady {
			pauses.Reset()
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
		}
	}
}
