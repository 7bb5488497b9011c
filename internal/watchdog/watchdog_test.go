package watchdog

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheOldestUnfinishedWorkIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := Watch("first")
		time.Sleep(time.Second)
		second := Watch("second")
		assert.Empty(t, Stuck(time.Minute))

		time.Sleep(2 * time.Minute)
		Watch("quick")() // other work that gets on does not hide it
		assert.Equal(t, "first", Stuck(time.Minute))
		first()
		assert.Equal(t, "second", Stuck(time.Minute))
		second()
		assert.Empty(t, Stuck(time.Minute))
	})
}

func TestTheHeartbeatStopsWhileWorkIsStuck(t *testing.T) {
	file := filepath.Join(t.TempDir(), "heartbeat")
	t.Setenv(heartbeatVariable, file)
	t.Setenv("NOTIFY_SOCKET", "")
	t.Setenv("WATCHDOG_USEC", "")
	beatsWithin := func(d time.Duration) bool {
		synctest.Wait()
		_ = os.Remove(file)
		time.Sleep(d)
		synctest.Wait()
		_, err := os.Stat(file)
		return err == nil
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go Feed(ctx, slog.New(slog.DiscardHandler))
		assert.True(t, beatsWithin(7*time.Second), "idle")

		done := Watch("scoring")
		time.Sleep(20 * time.Second)
		assert.True(t, beatsWithin(7*time.Second), "slow")
		time.Sleep(4 * time.Second)
		assert.False(t, beatsWithin(time.Minute), "stuck")
		done()
		assert.True(t, beatsWithin(7*time.Second), "recovered")
	})
}
