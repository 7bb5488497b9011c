package stream

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"gocv.io/x/gocv"
)

// mjpeg is a live stream of JPEGs, each decoded only if its picture is needed.
type mjpeg struct {
	*backlog
	start time.Time
	image []byte
}

func newMJPEG(frames *backlog) *mjpeg { return &mjpeg{backlog: frames, start: time.Now()} }

func (m *mjpeg) Next(Demand) (Shot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.await(func() bool { return len(m.units) > 0 }); len(m.units) == 0 {
		return Shot{}, m.err
	}
	u := m.pop()
	m.image = u.data
	return Shot{Number: u.number, At: u.captured.Sub(m.start), Captured: u.captured, Decoded: true, AfterLoss: u.afterLoss}, nil
}

func (m *mjpeg) Picture(into *gocv.Mat) error { return decodeInto(m.host, m.image, into) }

// readParts goes by the JPEGs' own markers. Cameras misstate boundaries and lengths, and waiting for
// the next boundary would hold each frame back until the one after it.
func readParts(body io.Reader, frames *backlog) error {
	var splitter jpegSplitter
	scanner := bufio.NewScanner(body)
	scanner.Buffer(make([]byte, 256<<10), maxHTTPImageBytes)
	scanner.Split(splitter.split)
	for scanner.Scan() {
		frames.push(unit{data: slices.Clone(scanner.Bytes()), key: true, captured: splitter.began})
	}
	return cmp.Or(scanner.Err(), errors.New("it closed the stream"))
}

type jpegSplitter struct {
	at    int       // how far the current image has been walked; 0 before its start
	began time.Time // when that start came
}

func (s *jpegSplitter) split(data []byte, _ bool) (advance int, image []byte, err error) {
	const start, end, longestSkip = 0xd8, 0xd9, 2
	for {
		if s.at == 0 {
			found := bytes.Index(data[advance:], []byte{0xff, start, 0xff})
			if found < 0 {
				return max(advance, len(data)-longestSkip), nil, nil
			}
			advance, s.at, s.began = advance+found, 2, time.Now()
		}
		rest := data[min(advance+s.at, len(data)):]
		found := bytes.IndexByte(rest, 0xff)
		if found < 0 {
			s.at += len(rest)
			return advance, nil, nil
		}
		s.at, rest = s.at+found, rest[found:]
		if len(rest) < 2 {
			return advance, nil, nil
		}
		switch marker := rest[1]; {
		case marker == end:
			image, s.at = data[advance:advance+s.at+2], 0
			return advance + len(image), image, nil
		case marker == start: // the image before was cut short
			advance, s.at = advance+s.at, 0
		case marker == 0xff || marker < 0xc0 || marker >= 0xd0 && marker <= 0xd7:
			s.at++
		case len(rest) < 4:
			return advance, nil, nil
		default: // a segment, which may hold a thumbnail with markers of its own
			s.at += 2 + int(rest[2])<<8 + int(rest[3])
		}
	}
}
