package stream

import (
	"fmt"
	"io"
	"os"
	"time"

	"gocv.io/x/gocv"
)

const (
	// FFmpeg fails alike at a damaged packet and at the end, so so many failures in a row make the end.
	endAfterFailures = 500
	// Frames are stored out of order by at most so many places.
	maxReordering = 16
)

// video reads a file. While only an interval needs frames, and the keyframes fall on it, it skims.
type video struct {
	config   Config
	threads  gocv.VideoCaptureProperties
	declared int           // frames, as the header says
	period   time.Duration // between two frames, as the header says

	decoder  ffmpeg
	packets  *packets      // while skimming: reads on without decoding, as decoder decodes keyframes only
	skimmed  bool          // it is tried only once
	count    int           // frames read
	resume   int           // those before this number were already dealt with
	resumeAt time.Duration // likewise, by position
	stamp    time.Duration
	at       time.Duration
	whole    bool // false from the start, or damage, to the next keyframe
	lost     bool

	zero time.Time // when position 0 is played
	next *Shot     // read, but not yet due
}

func openVideo(config Config) (Source, error) {
	if _, err := os.Stat(config.Source); err != nil {
		return nil, fmt.Errorf("the video cannot be read: %w", err)
	}
	v := &video{config: config, threads: 1, resume: config.First}
	if err := v.rewind(); err != nil {
		return nil, err
	}
	v.declared, v.period = int(v.decoder.Get(gocv.VideoCaptureFrameCount)), 40*time.Millisecond
	if fps := v.decoder.Get(gocv.VideoCaptureFPS); fps > 0 {
		v.period = time.Duration(float64(time.Second) / fps)
	}
	if v.threads = threadsFor(v.decoder.size()); v.threads > 1 {
		v.decoder.Close()
		return v, v.rewind()
	}
	return v, nil
}

func (v *video) rewind() error {
	decoder, ok := openFFmpeg(v.config.Source, "", propertyThreads, v.threads)
	if !ok {
		return fmt.Errorf("%s is not a video that can be read, or its recording was not finished: export it again, as MP4", v.config.Source)
	}
	v.decoder, v.count, v.stamp, v.at, v.whole = decoder, 0, 0, 0, false
	return nil
}

func (v *video) openPackets() (ffmpeg, bool) {
	return openFFmpeg(v.config.Source, "", gocv.VideoCaptureFormat, -1)
}

func (v *video) Picture(into *gocv.Mat) error { return v.decoder.picture(into) }

func (v *video) Next(demand Demand) (Shot, error) {
	if v.next == nil {
		shot, err := v.read(demand)
		if err != nil || shot.Number < v.resume || shot.At < v.resumeAt {
			return Shot{}, err
		}
		v.next = &shot
	}
	if v.zero.IsZero() {
		v.zero = time.Now().Add(-v.next.At)
	}
	shot := *v.next
	if shot.Captured = time.Now(); !v.config.Unpaced {
		if shot.Captured = v.zero.Add(shot.At); !pause(shot.Captured, demand, v.config.Timing) {
			return Shot{}, nil
		}
	}
	if v.next = nil; shot.Decoded {
		v.resume = shot.Number + 1
	}
	return shot, nil
}

func (v *video) read(demand Demand) (Shot, error) {
	if v.count == 1 && v.resume == 1 && !v.skimmed && v.decoder.isIntra() && demand.sparse() && demand.Due > maxReordering*v.period {
		v.startSkimming()
	}
	if v.packets == nil {
		return v.decode()
	}
	if shot, ok, err := v.skim(demand); ok {
		return shot, err
	}
	v.packets.Close()
	v.decoder.Close()
	v.packets, v.skimmed, v.resumeAt = nil, true, min(v.at, demand.Due)-maxReordering*v.period
	return Shot{Number: -1}, v.rewind()
}

func (v *video) decode() (Shot, error) {
	for failures := 0; !v.decoder.advance(); failures++ {
		if failures == endAfterFailures {
			return Shot{}, v.end()
		}
		v.whole, v.lost = false, v.count > 0
	}
	// Recorders' exports hold time stamps that stand still or jump back.
	stamp := v.decoder.position()
	if step := stamp - v.stamp; v.count > 0 && step > 0 {
		v.at += step
	} else if v.count > 0 {
		v.at += v.period
	}
	v.stamp = stamp
	v.whole = v.whole || v.decoder.isIntra() || v.count == 0 && v.startsWithKey()
	shot := Shot{Number: v.count, At: v.at, Decoded: v.whole, AfterLoss: v.whole && v.lost}
	v.count++
	v.lost = v.lost && !v.whole
	return shot, nil
}

// end tells a clean end from a cut. Only some containers count their frames: for the others OpenCV
// estimates from a duration that a sound track may lengthen.
func (v *video) end() error {
	if v.resume == 0 {
		return fmt.Errorf("%w: %s holds no keyframe that can be decoded", ErrCutShort, v.config.Source)
	}
	slack := time.Second
	switch examineContainer(v.config.Source) {
	case complete:
		if v.countPackets() <= v.count+endAfterFailures {
			return io.EOF
		}
	case counted:
		slack = v.period / 2
	case unsure:
	}
	short := time.Duration(v.declared-1)*v.period - v.at
	// A clip that was trimmed without encoding it again stores, and counts, frames that it does not show.
	if v.count >= v.declared || short <= slack || short < time.Minute && v.countPackets() >= v.declared && v.declared-v.count > 1 {
		return io.EOF
	}
	return fmt.Errorf("%w: %s ends after %d of its %d frames; copy or export it again", ErrCutShort, v.config.Source, v.count, v.declared)
}

// startsWithKey holds for a clip that was trimmed after a keyframe, which it keeps but does not show.
func (v *video) startsWithKey() bool {
	packets, ok := v.openPackets()
	if ok {
		defer packets.Close()
	}
	return ok && packets.advance() && packets.Get(propertyIsKey) != 0
}

func (v *video) countPackets() (count int) {
	if packets, ok := v.openPackets(); ok {
		defer packets.Close()
		for packets.advance() {
			count++
		}
	}
	return count
}
