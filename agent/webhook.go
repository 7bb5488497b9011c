package agent

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v7"

	"andon/agent/wire"
	"andon/buffer"
	"andon/config"
)

// webhook posts alerts, at least once each and in order. They wait as marks in the outbox, so they
// outlast a restart.
type webhook struct {
	outbox  *buffer.Outbox
	log     *slog.Logger
	waiting atomic.Int64
	wake    chan struct{}
	failure atomic.Pointer[string]
}

const (
	webhookSpace = "webhook"
	// Past these limits an alert is only a record: nobody wants a thousand stale messages.
	maxWaitingAlerts = 1000
	maxAlertAge      = 24 * time.Hour
)

func openWebhook(outbox *buffer.Outbox, log *slog.Logger) (*webhook, error) {
	w := &webhook{outbox: outbox, log: log, wake: make(chan struct{}, 1)}
	marks, err := outbox.Marks(webhookSpace)
	w.waiting.Store(int64(len(marks)))
	return w, err
}

type webhookBody struct {
	Station string `json:"station"`
	wire.Alert
}

func (w *webhook) queue(b *buffer.Batch, station string, alert wire.Alert) {
	if w.waiting.Load() >= maxWaitingAlerts {
		return
	}
	w.waiting.Add(1)
	b.Mark(webhookSpace, fmt.Sprintf("%020d", alert.Seq), string(wire.Encode(webhookBody{station, alert})))
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *webhook) deliver(ctx context.Context, cfg func() *config.Config) {
	for {
		marks, _ := w.outbox.Marks(webhookSpace) // the outbox reports and repairs its own damage
		for _, key := range slices.Sorted(maps.Keys(marks)) {
			if w.insist(ctx, cfg, marks[key]); ctx.Err() != nil {
				return
			}
			if w.outbox.Write(func(b *buffer.Batch) { b.Unmark(webhookSpace, key) }).Wait() == nil {
				w.waiting.Add(-1)
			}
		}
		select {
		case <-w.wake:
			_ = w.outbox.Write(func(*buffer.Batch) {}).Wait() // after this, the new mark can be read
		case <-ctx.Done():
			return
		}
	}
}

// insist posts one alert until it is taken, refused for good, or too old.
func (w *webhook) insist(ctx context.Context, cfg func() *config.Config, body string) {
	var alert wire.Header
	_ = json.Unmarshal([]byte(body), &alert)
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		address := cfg().Webhook.Reveal()
		if address == "" || time.Since(alert.Time) > maxAlertAge {
			return struct{}{}, nil
		}
		err := post(ctx, address, body)
		if err == nil {
			w.failure.Store(nil)
		} else if ctx.Err() == nil && w.failure.Swap(new(err.Error())) == nil {
			w.log.Warn("the webhook does not take alerts", "cause", err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(0))
}

var webhookClient = &http.Client{
	Timeout: 10 * time.Second,
	// Alerts go to the address in the config and nowhere else.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// post keeps the address, which is often a secret, out of its errors.
func post(ctx context.Context, address, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return backoff.Permanent(errors.New("its address is malformed"))
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	_ = response.Body.Close()
	switch code, err := response.StatusCode, fmt.Errorf("it answered with status %d", response.StatusCode); {
	case code < 300:
		return nil
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge || code == http.StatusUnprocessableEntity:
		return backoff.Permanent(err) // about this alert, so it must not hold up the next
	default:
		return err
	}
}

func withoutAddress(err error) error {
	if errno, is := errors.AsType[syscall.Errno](err); is {
		return errno
	}
	if _, is := errors.AsType[*net.DNSError](err); is {
		return errors.New("its host name cannot be looked up")
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return errors.New("its certificate is not trusted")
	}
	return errors.New("it does not answer")
}

// flush waits until nothing is left to post, but no longer than patience.
func (w *webhook) flush(ctx context.Context, patience time.Duration) {
	for start := time.Now(); w.waiting.Load() > 0 && ctx.Err() == nil && time.Since(start) < patience; {
		time.Sleep(20 * time.Millisecond)
	}
}
