package stream

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"gocv.io/x/gocv"
)

// compressed decodes a live H.264 or H.265 stream, from the keyframe before each frame that is needed.
type compressed struct {
	*backlog
	codec   codec
	start   time.Time
	decoder *decoder
	number  int // of the latest decoded frame
	proven  bool
}

func (c *compressed) Picture(into *gocv.Mat) error { return c.decoder.picture(into) }

func (c *compressed) Next(demand Demand) (Shot, error) {
	if shot, idle, err := c.passOver(demand); idle {
		return shot, err
	}
	if c.decoder == nil {
		first, ok, err := c.awaitKeyframe()
		if !ok {
			return Shot{}, err
		}
		if c.decoder, err = startDecoder(c.codec, c.backlog, first); err != nil {
			return Shot{}, err
		}
	}
	u, ok := c.decoder.next()
	if !ok {
		// The layout changed, the stream ended or a frame was damaged.
		barren, drained := c.decoder.Get(gocv.VideoCapturePosFrames) == 0, c.decoder.stop()
		if c.decoder = nil; barren && !drained {
			return Shot{}, fmt.Errorf("the %s stream of %s cannot be decoded", c.codec.name, c.host)
		}
		return Shot{AfterLoss: !drained}, nil
	}
	// Frames arrive out of order, so only a keyframe's place in the stream is its number.
	if c.number++; u.key {
		c.number = max(c.number, u.number)
	}
	c.proven = true
	return Shot{Number: c.number, At: u.captured.Sub(c.start), Captured: u.captured, Decoded: true, Anchor: u.key, AfterLoss: u.afterLoss}, nil
}

// passOver waits for one frame and leaves it undecoded, if another keyframe is expected before any is needed.
func (c *compressed) passOver(demand Demand) (shot Shot, idle bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	deadline := c.start.Add(demand.Due + demand.Slack)
	c.held = c.proven && demand.sparse() && c.err == nil && c.latest.Before(deadline) && !demand.Reached(c.lastKey.Sub(c.start)) &&
		(demand.Due == Never || c.keyGap > 0 && c.lastKey.Add(c.keyGap).Before(deadline))
	if !c.held {
		c.changed.Broadcast()
		return shot, false, nil
	}
	seen := c.next
	c.await(func() bool { return c.next > seen })
	return Shot{Number: c.next - 1, At: c.latest.Sub(c.start), Captured: c.latest}, true, nil
}

func (c *compressed) awaitKeyframe() (first unit, ok bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.await(func() bool {
		for len(c.units) > 0 && !c.units[0].key {
			c.pop()
			if len(c.units) == 0 {
				c.breakOff()
			}
		}
		return len(c.units) > 0
	})
	if len(c.units) == 0 {
		return first, false, c.err
	}
	return c.pop(), true, nil
}

// decoder is FFmpeg reading a pipe. The pipe carries IVF, the one container with no look-ahead and
// no index that grows. Its time stamps count the units, so that each frame can be traced to its own.
type decoder struct {
	ffmpeg
	backlog *backlog
	pipe    *os.File
	fed     chan struct{} // closed when feeding has ended
	stopped bool          // under the backlog's lock

	mu      sync.Mutex
	inside  map[int]unit
	drained bool // feeding ended of itself
}

func startDecoder(codec codec, from *backlog, first unit) (*decoder, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	d := &decoder{backlog: from, pipe: reader, fed: make(chan struct{}), inside: map[int]unit{}}
	go func() {
		defer close(d.fed)
		defer writer.Close()
		d.feed(writer, codec, first)
	}()
	// Given the codec by name, and no tag that it knows, FFmpeg starts without probing the stream.
	options := "input_format;ivf|probesize;32|analyzeduration;1|fpsprobesize;0|video_codec;" + codec.name
	var ok bool
	if d.ffmpeg, ok = openFFmpeg(fmt.Sprint("pipe:", reader.Fd()), options, propertyThreads, threadsFor(first.layout.size)); !ok {
		return nil, fmt.Errorf("the %s stream of %s cannot be decoded", codec.name, from.host)
	}
	return d, nil
}

func (d *decoder) feed(to io.Writer, codec codec, first unit) {
	le := binary.LittleEndian
	header := []byte("DKIF\x00\x00\x20\x00NONE")
	header = le.AppendUint16(le.AppendUint16(header, uint16(first.layout.size.X)), uint16(first.layout.size.Y))
	header = le.AppendUint64(le.AppendUint32(le.AppendUint32(header, 1000), 1), 0) // milliseconds; no length
	for place, u, ok := 0, first, true; ok; place++ {
		var prefix []byte
		if u.afterSkip && place > 0 {
			prefix = codec.endOfSequence
		}
		header = le.AppendUint64(le.AppendUint32(header, uint32(len(prefix)+len(u.data))), uint64(place+1))
		data := u.data
		u.data = nil
		d.mu.Lock()
		d.inside[place] = u
		d.mu.Unlock()
		for _, piece := range [][]byte{append(header, prefix...), data} {
			if _, err := to.Write(piece); err != nil {
				return
			}
		}
		header = header[:0]
		u, ok = d.take(first.layout)
	}
}

// take returns the next unit, unless this decoder has no more to get.
func (d *decoder) take(layout layout) (unit, bool) {
	b := d.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	for !d.stopped && (b.held || len(b.units) == 0 && b.err == nil) {
		b.changed.Wait()
	}
	if d.stopped || len(b.units) == 0 || b.units[0].layout != layout {
		d.drained = !d.stopped
		return unit{}, false
	}
	return b.pop(), true
}

func (d *decoder) next() (unit, bool) {
	if !d.advance() {
		return unit{}, false
	}
	place := int(d.position().Round(time.Millisecond) / time.Millisecond)
	d.mu.Lock()
	defer d.mu.Unlock()
	u, known := d.inside[place]
	for other := range d.inside {
		if other == place || other < place-4*maxReordering {
			delete(d.inside, other)
		}
	}
	return u, known
}

// stop reports whether the decoder had been given all that was meant for it.
func (d *decoder) stop() (drained bool) {
	d.backlog.mu.Lock()
	d.stopped = true
	d.backlog.changed.Broadcast()
	d.backlog.mu.Unlock()
	d.Close()
	d.pipe.Close()
	<-d.fed
	return d.drained
}
