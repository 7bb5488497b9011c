package stream

import "time"

const (
	rtpTicksPerSecond = 90000 // for all video
	clockDrift        = 1.01  // a camera's clock runs at most so much slower than ours
	usualDelay        = 500 * time.Millisecond
	longestCatchUp    = 2 * time.Second
)

// clock dates frames. One that the network held up is older than its arrival, and its time stamp
// shows by how much, measured against the frames that came the fastest.
type clock struct {
	stamp    uint32
	captured time.Time
	punctual time.Time // the latest arrival with no unusual delay
	previous time.Time // the latest arrival
}

func (c *clock) date(stamp uint32, arrived time.Time) time.Time {
	step := time.Duration(float64(int32(stamp-c.stamp)) / rtpTicksPerSecond * clockDrift * float64(time.Second))
	captured := c.captured.Add(step)
	if arrived.Sub(c.previous) > usualDelay {
		c.punctual = arrived // the time to catch up starts when the frames flow again
	}
	// A delay that lasts is no delay: the camera's clock has jumped, or is wrong.
	if c.captured.IsZero() || captured.After(arrived) || step < -longestCatchUp || arrived.Sub(c.punctual) > longestCatchUp {
		captured = arrived
	}
	if arrived.Sub(captured) < usualDelay {
		c.punctual = arrived
	}
	c.stamp, c.captured, c.previous = stamp, captured, arrived
	return captured
}
