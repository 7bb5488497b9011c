package simline

import (
	"mime/multipart"
	"net/http"
	"net/textproto"
	"strconv"
	"time"

	"andon/internal/picture"
)

// Live is a belt that runs by the clock. As an http.Handler it is an MJPEG camera, and all its
// readers see the same moment.
type Live struct {
	belt  *Belt
	start time.Time
}

// Live shows frame 0 at start. Only an endless belt never runs out of parts.
func (b *Belt) Live(start time.Time) *Live { return &Live{b, start} }

// PartAt is Belt.PartAt for the frame that was shown at a time.
func (l *Live) PartAt(when time.Time) (Part, bool) { return l.belt.PartAt(l.frameAt(when)) }

func (l *Live) frameAt(when time.Time) int {
	return max(0, int(when.Sub(l.start).Seconds()*l.belt.options.FPS))
}

func (l *Live) timeOf(frame int) time.Time {
	return l.start.Add(time.Duration(float64(frame) / l.belt.options.FPS * float64(time.Second)))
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
	frame := l.belt.Frame(n)
	defer frame.Close()
	data, err := picture.EncodeJPEG(frame)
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
