package rtspcam

import (
	"context"
	"errors"
	"time"

	"github.com/pion/rtcp"
)

// The reasons, other than failures, why no frame is sent.
var (
	errHeld  = errors.New("stalled, or waiting for the first reader")
	errEnded = errors.New("at the end of the file")
)

// play sends each frame when it is due. Timestamps run on through loops, switches and stalls.
func (c *Camera) play(ctx context.Context, packets packetizer) error {
	start := time.Now()
	var due time.Duration
	for {
		var next <-chan time.Time
		var wake <-chan struct{}
		switch duration, err := c.send(packets, due); {
		case err == nil:
			due += duration
			next = time.After(time.Until(start.Add(due)))
		case errors.Is(err, errHeld):
			wake = c.wake
		case errors.Is(err, errEnded):
			// FFmpeg ignores a packet of under 12 bytes, which this is without its reason.
			return c.stream.WritePacketRTCP(c.media, &rtcp.Goodbye{Sources: []uint32{c.source()}, Reason: "end of file"})
		default:
			c.DropReaders()
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-next:
		case <-wake:
			due = max(due, time.Since(start))
		}
	}
}

// send plays the next frame, and returns how long that lasts.
func (c *Camera) send(packets packetizer, due time.Duration) (time.Duration, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stalled || c.awaited {
		return 0, errHeld
	}
	if c.next == len(c.clip.track.Samples) {
		if !c.options.Loop {
			return 0, errEnded
		}
		c.next = 0
	}
	frame, err := c.clip.frame(c.next)
	if err != nil {
		return 0, err
	}
	encoded, err := packets.Encode(frame.units)
	if err != nil {
		return 0, err
	}
	// The 32 bits of an RTP timestamp are meant to wrap around.
	ticks := uint32(int64((due+frame.delay).Seconds()*float64(c.clip.format.ClockRate()) + 0.5))
	for _, packet := range encoded {
		packet.Timestamp = ticks
		if err := c.stream.WritePacketRTP(c.media, packet); err != nil {
			return 0, err
		}
	}
	c.next++
	if c.options.OnSent != nil {
		c.options.OnSent(c.sent)
	}
	c.sent++
	return frame.duration, nil
}

// source is the number by which readers know the stream.
func (c *Camera) source() uint32 {
	return c.stream.Stats().Medias[c.media].Formats[c.media.Formats[0]].LocalSSRC
}

func (c *Camera) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}
