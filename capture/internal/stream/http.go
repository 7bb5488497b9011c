package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/icholy/digest"
	"gocv.io/x/gocv"

	"andon/internal/picture"
)

const (
	maxHTTPImageBytes = 64 << 20
	snapshotPeriod    = 100 * time.Millisecond // the fastest that a camera is asked unprompted
)

// webCamera makes requests, and answers Basic and Digest challenges.
type webCamera struct {
	address Address
	client  *http.Client
	timing  Timing
	basic   bool
}

func openHTTP(address Address, config Config) (Source, error) {
	// No proxy: images stay on the site.
	var transport http.RoundTripper = &http.Transport{
		DialContext:         (&net.Dialer{Timeout: config.Timing.Silence}).DialContext,
		TLSHandshakeTimeout: config.Timing.Silence,
	}
	if address.Username != "" {
		transport = &digest.Transport{Username: address.Username, Password: address.Password, Transport: transport}
	}
	camera := &webCamera{address: address, timing: config.Timing, client: &http.Client{
		Transport: transport,
		CheckRedirect: func(request *http.Request, via []*http.Request) error {
			if request.URL.Hostname() != address.URL.Hostname() || len(via) > 5 {
				return errors.New("it redirects to another host, or in a circle: give the final address")
			}
			return nil
		},
	}}
	s := &snapshots{camera: camera, start: time.Now(), number: config.First - 1}
	body, err := s.fetch()
	if err != nil || body == nil {
		s.fresh = true
		return s, err
	}
	frames := newBacklog(address.URL.Host, config)
	go func() { frames.fail(address.explain(readParts(body, frames))) }()
	return newMJPEG(frames), nil
}

func (w *webCamera) get(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.address.URL.String(), nil)
	if err != nil {
		return nil, w.address.explain(err)
	}
	request.Header.Set("Cache-Control", "no-cache")
	if w.basic {
		request.SetBasicAuth(w.address.Username, w.address.Password)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return nil, w.address.explain(err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	response.Body.Close()
	challenges := strings.ToLower(strings.Join(response.Header.Values("WWW-Authenticate"), ","))
	if !w.basic && w.address.Username != "" && strings.HasPrefix(challenges, "basic") && !strings.Contains(challenges, "digest ") {
		w.basic = true
		return w.get(ctx)
	}
	return nil, w.address.refusal(response.StatusCode)
}

// snapshots asks for one image at a time, and only when one is needed.
type snapshots struct {
	camera *webCamera
	start  time.Time
	number int
	asked  time.Time
	image  []byte
	fresh  bool // image has yet to be handed out
}

// fetch gets an image, or returns the body if the answer is a stream of them.
func (s *snapshots) fetch() (stream io.Reader, err error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	patience := 2 * s.camera.timing.Silence
	defer time.AfterFunc(patience, func() { cancel(fmt.Errorf("no image within %v", patience)) }).Stop()
	s.asked = time.Now()
	response, err := s.camera.get(ctx)
	if err != nil {
		return nil, err
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); strings.HasPrefix(kind, "multipart/") || kind == "video/x-motion-jpeg" {
		return response.Body, nil
	}
	defer cancel(nil)
	defer response.Body.Close()
	if s.image, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxHTTPImageBytes)); err != nil {
		return nil, s.camera.address.explain(err)
	}
	return nil, nil
}

func (s *snapshots) Next(demand Demand) (Shot, error) {
	if !s.fresh {
		// With nothing due, it still asks now and then, to notice a camera that has died.
		wait := min(s.start.Add(demand.Due).Sub(s.asked), 6*s.camera.timing.Silence)
		if demand.Every {
			wait = min(wait, snapshotPeriod)
		}
		if !demand.Now && !pause(s.asked.Add(wait), demand, s.camera.timing) {
			return Shot{}, nil
		}
		if stream, err := s.fetch(); err != nil {
			return Shot{}, err
		} else if stream != nil {
			return Shot{}, fmt.Errorf("%s has changed from snapshots to a stream", s.camera.address.URL.Host)
		}
	}
	s.fresh, s.number = false, s.number+1
	return Shot{Number: s.number, At: s.asked.Sub(s.start), Captured: s.asked, Decoded: true}, nil
}

func (s *snapshots) Picture(into *gocv.Mat) error {
	return decodeInto(s.camera.address.URL.Host, s.image, into)
}

func decodeInto(host string, data []byte, into *gocv.Mat) error {
	img, err := picture.Decode(data)
	if err != nil {
		return fmt.Errorf("what %s sent is no usable picture: %w", host, err)
	}
	defer img.Close()
	return img.CopyTo(into)
}
