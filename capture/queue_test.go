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
	assert.LessOrEqual(t, cap(camera.queue.line), 3*maxWaitingLooks/2)
}
