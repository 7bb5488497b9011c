package capture

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocv.io/x/gocv"
)

func TestPartsThatNobodyTakesAreCountedInBoundedMemory(t *testing.T) {
	const parts = 2 * maxWaitingLooks
	camera := start(t, Spec{Source: "api"}, nil)
	for n := range parts {
		frames := []*Frame{{img: gocv.NewMatWithSize(1080, 1920, gocv.MatTypeCV8UC3)}}
		camera.queue.add(&Look{Rules: []string{"part"}, Source: fmt.Sprint(n), frames: frames}, []string{"part"})
	}
	missed := 0
	for range parts {
		look := camera.receive()
		if _, err := look.Frames(); err != nil {
			require.ErrorIs(t, err, ErrMissed)
			missed++
		}
		look.Release()
	}
	assert.Equal(t, parts-maxWaitingBytes/(3*1920*1080), missed)
	assert.Equal(t, uint64(missed), camera.Status().Missed)
	camera.Close()
	assert.Empty(t, camera.all())
	assert.LessOrEqual(t, cap(camera.queue.line), 3*maxWaitingLooks/2)
}

func TestClosingLeavesNoPartWithoutALook(t *testing.T) {
	t.Parallel()
	const parts = 3
	camera := start(t, Spec{Source: "api"}, nil)
	for n := range parts {
		camera.queue.add(&Look{Rules: []string{"part", "each"}, Source: fmt.Sprint(n)}, []string{"part"})
	}
	camera.Close()
	looks := camera.all()
	require.Len(t, looks, parts)
	for n, look := range looks {
		assert.ErrorIs(t, look.err, errStopped)
		assert.Equal(t, []string{"part"}, look.Rules)
		assert.Equal(t, n, look.number())
	}
	assert.Equal(t, uint64(parts), camera.Status().Missed)
}
