package simline

import (
	"mime/multipart"
	"net/http"
	"net/textproto"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"andon/internal/picture"
	"andon/internal/spoil"
)

// Live is a belt that runs by the clock. As an http.Handler it is an MJPEG camera, and all its
// readers see the same moment. It waits for the fastest of them, so on a busy machine the belt
// slows down, and no part goes by unseen.
type Live struct {
	belt  atomic.Pointer[Belt]
	fault atomic.Pointer[spoil.Fault]

	mu    sync.Mutex
	start time.Time // of frame 0, put off by each wait
	due   int       // the first frame that no reader has had
}

// Live starts with its first reader. Only an endless belt never runs out of parts.
func (b *Belt) Live() *Live {
	l := &Live{start: time.Now()}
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

// PartIn is Belt.PartAt for the frame that is a time ahead of the present one.
func (l *Live) PartIn(ahead time.Duration) (Part, bool) {
	n, _ := l.next(0)
	return l.Belt().PartAt(n + int(ahead.Seconds()*l.Belt().options.FPS))
}

// next returns the frame for a reader that has had those before n, and how long until it shows.
func (l *Live) next(n int) (frame int, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	period := time.Duration(float64(time.Second) / l.Belt().options.FPS)
	l.due = max(l.due, n)
	if late := time.Since(l.start) - time.Duration(l.due)*period; late > 0 {
		l.start = l.start.Add(late)
	}
	return l.due, time.Until(l.start.Add(time.Duration(l.due) * period))
}

// ServeHTTP streams until the reader leaves or the server closes. A slower reader misses frames.
// The header X-Frame gives each one's number.
func (l *Live) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stream := multipart.NewWriter(w)
	w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary="+stream.Boundary())
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodHead {
		return
	}
	for n := 0; ; n++ {
		var wait time.Duration
		n, wait = l.next(n)
		select {
		case <-r.Context().Done():
			return
		case <-time.After(wait):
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
