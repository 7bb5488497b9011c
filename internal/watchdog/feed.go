package watchdog

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// heartbeatVariable names a file that is written on every beat, for a container's health check.
const heartbeatVariable = "ANDON_HEARTBEAT"

// defaultPeriod stands in for systemd's WatchdogSec.
const defaultPeriod = time.Minute

// Feed announces that the process is ready and, when ctx ends, that it is stopping. In between it
// beats ten times in each of the watchdog's periods, except while work is older than half of one.
func Feed(ctx context.Context, log *slog.Logger) {
	period, err := daemon.SdWatchdogEnabled(false)
	if err = errors.Join(err, notify(daemon.SdNotifyReady)); err != nil {
		log.Warn("systemd cannot be told how the service is doing", "cause", err)
	}
	period = max(cmp.Or(period, defaultPeriod), time.Millisecond)
	heartbeat := os.Getenv(heartbeatVariable)
	ticks := time.NewTicker(period / 10)
	defer ticks.Stop()

	wasStuck, warned := "", false
	for {
		stuck := Stuck(period / 2)
		if stuck != wasStuck {
			report(log, stuck)
			wasStuck = stuck
		}
		if stuck == "" {
			if err := beat(heartbeat); err != nil && !warned {
				log.Warn("the watchdog cannot be fed", "cause", err)
				warned = true
			}
		}
		select {
		case <-ticks.C:
		case <-ctx.Done():
			_ = notify(daemon.SdNotifyStopping)
			return
		}
	}
}

func beat(heartbeat string) error {
	err := notify(daemon.SdNotifyWatchdog)
	if heartbeat != "" {
		err = errors.Join(err, os.WriteFile(heartbeat, nil, 0o600))
	}
	return err
}

func report(log *slog.Logger, stuck string) {
	if stuck == "" {
		log.Info("the work that was stuck has ended")
		_ = notify("STATUS=")
		return
	}
	log.Error("work is stuck, so the watchdog is not fed", "work", stuck)
	_ = notify("STATUS=Stuck " + stuck)
}

// notify does nothing unless systemd is listening.
func notify(state string) error {
	_, err := daemon.SdNotify(false, state)
	return err
}
