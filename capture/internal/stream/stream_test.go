package stream

import (
	"bufio"
	"bytes"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseAddress(t *testing.T) {
	for source, want := range map[string][3]string{
		"rtsp://cam/1":                       {"rtsp://cam/1", "", ""},
		" rtsp://u@cam:554/1?a=b#c ":         {"rtsp://cam:554/1?a=b%23c", "u", ""},
		"rtsp://u:p%40ss@[::1]/1":            {"rtsp://[::1]/1", "u", "p@ss"},
		"rtsp://u:100%@cam":                  {"rtsp://cam", "u", "100%"},
		"rtsp://u:p@ss#/?%41:@@cam/1":        {"rtsp://cam/1", "u", "p@ss#/?%41:@"},
		"http://admin:1234/5@cam.example/a":  {"http://cam.example/a", "admin", "1234/5"},
		"http://a@b.example:pw@cam.example/": {"http://cam.example/", "a@b.example", "pw"},
	} {
		address, err := ParseAddress(source, "", "")
		require.NoError(t, err, source)
		assert.Equal(t, want, [3]string{address.URL.String(), address.Username, address.Password})
	}
	for _, source := range []string{"http://cam.example:80/a?user=me@b.example", "http://u:pw@cam.example/a@b", "http://cam/a@b"} {
		_, err := ParseAddress(source, "", "")
		assert.ErrorContains(t, err, "%40", source)
	}
}

func FuzzAnyEncodedPasswordComesBack(f *testing.F) {
	f.Add("p@ss#/?%41:@")
	f.Fuzz(func(t *testing.T, password string) {
		address, err := ParseAddress("rtsp://"+url.UserPassword("u", password).String()+"@cam/1", "", "")
		require.NoError(t, err)
		assert.Equal(t, password, address.Password)
		if address, err = ParseAddress("rtsp://u:"+password+"@cam/1", "", ""); err == nil {
			assert.Equal(t, "rtsp://cam/1", address.URL.String())
		}
	})
}

func split(reader io.Reader) (images []string) {
	scanner := bufio.NewScanner(reader)
	scanner.Buffer(nil, maxHTTPImageBytes)
	scanner.Split(new(jpegSplitter).split)
	for scanner.Scan() {
		images = append(images, scanner.Text())
	}
	return images
}

const (
	withThumbnail = "\xff\xd8\xff\xe1\x00\x07\xff\xd8\xff\xff\xd9\xff\xda\x00\x02a\xff\x00b\xff\xd0c\xff\xff\xd9"
	cutShort      = "\xff\xd8\xff\xda\x00\x02abc"
)

func TestJPEGsAreSplitAtTheirOwnEnds(t *testing.T) {
	body := strings.Join([]string{"", withThumbnail, cutShort, withThumbnail, cutShort}, "\r\n--x\r\n\r\n")
	assert.Equal(t, []string{withThumbnail, withThumbnail}, split(strings.NewReader(body)))
}

func FuzzSplittingDoesNotDependOnHowBytesArrive(f *testing.F) {
	f.Add([]byte("x" + withThumbnail + cutShort + withThumbnail))
	f.Fuzz(func(t *testing.T, body []byte) {
		assert.Equal(t, split(bytes.NewReader(body)), split(iotest.OneByteReader(bytes.NewReader(body))))
	})
}

func FuzzPacking(f *testing.F) {
	f.Add([]byte("\x67\x42\xc0\x1e\xd9\x00\xa0\x47\xfe\xc8|\x68\xce|\x65\x88"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, codec := range []codec{avc, hevc} {
			p := packer{codec: codec, parameters: map[int][]byte{}}
			if u, ok, _ := p.pack(bytes.Split(data, []byte("|"))); ok && u.key {
				assert.Positive(t, u.layout.size.X*u.layout.size.Y)
			}
		}
	})
}

func TestFramesThatTheNetworkHeldUpKeepTheirAge(t *testing.T) {
	var c clock
	zero, stamp := time.Unix(1000, 0), uint32(1<<32-90000) // about to wrap around
	frame := func(n int) time.Time { return zero.Add(time.Duration(n) * 40 * time.Millisecond) }
	for n := range 200 {
		arrived := frame(n)
		if n > 50 && n < 125 {
			arrived = frame(125)
		}
		assert.WithinDuration(t, frame(n), c.date(stamp+uint32(3600*n), arrived), 40*time.Millisecond, "frame %d", n)
	}
	// The camera pauses, and goes on as if it had not.
	var captured time.Time
	for n := 200; n < 260; n++ {
		captured = c.date(stamp+uint32(3600*n), frame(n+100))
	}
	assert.Equal(t, frame(359), captured)
}

func TestABacklogResumesAtAKeyframeAfterALoss(t *testing.T) {
	b := newBacklog("cam", Config{Timing: Timing{time.Hour, time.Hour, time.Hour}})
	for _, kind := range "ppKpxppKp" {
		if kind == 'x' {
			b.lose()
		} else {
			b.push(unit{key: kind == 'K', captured: time.Now()})
		}
	}
	var numbers []int
	for _, u := range b.units {
		numbers = append(numbers, u.number)
	}
	assert.Equal(t, []int{0, 1, 4, 5}, numbers)
	assert.Equal(t, 2, slices.IndexFunc(b.units, func(u unit) bool { return u.afterLoss }))
}

func TestALongKeyframeGapStartsAndAnEndlessOneIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := Config{Timing: Timing{Silence: 5 * time.Second, Keyframe: time.Minute, Lag: 2 * time.Second}}
		smart, refreshing := newBacklog("cam", config), newBacklog("cam", config)
		for second := range 70 {
			smart.push(unit{key: second == 50, captured: time.Now()})
			refreshing.push(unit{captured: time.Now()})
			time.Sleep(time.Second)
		}
		assert.NoError(t, smart.err)
		assert.Len(t, smart.units, 20)
		assert.ErrorContains(t, refreshing.err, "intra refresh")
		assert.Empty(t, refreshing.units)
	})
}

func TestKeyframesThatFallOnAnIntervalSpareAllOtherFrames(t *testing.T) {
	zero := time.Now()
	c := &compressed{backlog: newBacklog("cam", Config{Timing: Timing{time.Hour, time.Hour, time.Hour}}), start: zero, proven: true}
	c.timing.Silence = time.Millisecond // for its heartbeat
	c.lastKey, c.latest, c.keyGap = zero, zero.Add(time.Second), 2*time.Second
	for demand, spared := range map[Demand]bool{
		{Due: 2 * time.Second, Slack: time.Second / 10}: true,
		{Due: time.Minute}:             true,
		{Due: Never}:                   true,
		{Due: 1500 * time.Millisecond}: false,
		{Due: Never, Ready: true}:      false,
		{Due: Never, Now: true}:        false,
	} {
		_, idle, err := c.passOver(demand)
		require.NoError(t, err)
		assert.Equal(t, spared, idle, "%+v", demand)
	}
}
