package simline

import (
	"mime/multipart"
	"net/http"
	"net/textproto"
	"strconv"
	"sync/atomic"
	"time"

	"andon/internal/picture"
	"andon/internal/spoil"
)

// Live is a belt that runs by the clock. As an http.Handler it is an MJPEG camera, and all its
// readers see the same moment.
type Live struct {
	belt  atomic.Pointer[Belt]
	fault atomic.Pointer[spoil.Fault]
	start time.Time
}

// Live shows frame 0 at start. Only an endless belt never runs out of parts.
func (b *Belt) Live(start time.Time) *Live {
	l := &Live{start: start}
	l.belt.Store(b)
	l.Spoil(spoil.Fault{})
	return l
}

// Belt is the belt as it now runs.
func (l *Live) Belt() *Belt { return l.belt.Load() }

// Spoil gives the camera a fault from now on, in place of any other. The zero Fault mends it.
func (l *Live) Spoil(fault spoil.Fault) { l.fault.Store(&fault) }

// Break starts an outbreak. It reports false if the belt has one already, or its rate is no share.
func (l *Live) Break(outbreak Outbreak) bool {
	before := l.Belt()
	options := before.options
	options.Outbreak = outbreak
	after, err := New(options)
	return err == nil && before.options.Outbreak.Rate == 0 && l.belt.CompareAndSwap(before, after)
}

// JPEG is frame n as the camera now gives it.
func (l *Live) JPEG(n int) ([]byte, error) {
	frame := l.Belt().Frame(n)
	defer frame.Close()
	if fault := l.fault.Load(); fault.Amount > 0 {
		if err := fault.Apply(&frame, uint64(n)); err != nil {
			return nil, err
		}
	}
	return picture.EncodeJPEG(frame)
}

// PartAt is Belt.PartAt for the frame that was shown at a time.
func (l *Live) PartAt(when time.Time) (Part, bool) { return l.Belt().PartAt(l.frameAt(when)) }

func (l *Live) frameAt(when time.Time) int {
	return max(0, int(when.Sub(l.start).Seconds()*l.Belt().options.FPS))
}

func (l *Live) timeOf(frame int) time.Time {
	return l.start.Add(time.Duration(float64(frame) / l.Belt().options.FPS * float64(time.Second)))
}

// ServeHTTP streams until the reader leaves or the server closes. A slow reader misses frames.
// The header X-Frame gives each one's number.
func (l *Live) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stream := multipart.NewWriter(w)
	w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary="+stream.Boundary())
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodHead {
		return
	}
	for n := 0; ; n++ {
		n = max(n, l.frameAt(time.Now()))
		select {
		case <-r.Context().Done():
			return
		case <-time.After(time.Until(l.timeOf(n))):
		}
		if l.send(stream, n) != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}

func (l *Live) send(stream *multipart.Writer, n int) error {
	data, err := l.JPEG(n)
	if err != nil {
		return err
	}
	part, err := stream.CreatePart(textproto.MIMEHeader{
		"Content-Type":   {"image/jpeg"},
		"Content-Length": {strconv.Itoa(len(data))},
		"X-Frame":        {strconv.Itoa(n)},
	})
	if err == nil {
		_, err = part.Write(data)
	}
	return err
}
