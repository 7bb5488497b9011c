package capture

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestImagesAreDoubtedUntilTheLateOneCameOrTheLinePaused(t *testing.T) {
	var a arrears
	now := time.Now()
	after := func(gap time.Duration) bool { now = now.Add(gap); return a.doubts(now, now) }
	assert.False(t, after(time.Second))

	a.timedOut()
	a.cameUnasked()
	assert.False(t, after(time.Second), "the late one came between two triggers")

	a.timedOut()
	assert.True(t, after(time.Hour))
	for range 100 {
		assert.True(t, after(time.Second), "each may be the part before's")
	}
	assert.False(t, after(11*time.Second))
}
