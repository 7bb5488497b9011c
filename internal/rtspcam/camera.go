// Package rtspcam plays an MP4 file as a network camera would: RTSP over TCP, at the file's own
// pace, one stream shared by all readers. It listens on loopback only, and can be made to
// misbehave in the ways that real cameras do.
package rtspcam

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"reflect"
	"sync"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"

	"andon/internal/core"
	"andon/internal/loopback"
)

// Options say what a Camera plays, and to whom.
type Options struct {
	File   string // an MP4 file with an H.264 or H.265 track
	Listen string // a loopback address; empty or port 0 takes a free port
	// Loop plays the file for ever. Otherwise readers are told of its end, and later ones get 404.
	Loop bool
	// Username, unless empty, is required together with Password.
	Username, Password string
	// WaitForReader holds the first frame until someone reads, so that this reader misses none.
	WaitForReader bool
	// SkipFrames begins the first pass so many frames in. With WaitForReader, that starts the
	// reader between two keyframes.
	SkipFrames int
	// Stalled starts the camera as if Stall had been called.
	Stalled bool
	// OnSent, unless nil, hears of each frame as it leaves. It must not call the camera.
	OnSent func(frame int)
}

// Camera is a running RTSP server. Its methods may be called from any goroutine.
type Camera struct {
	options Options
	server  *gortsplib.Server
	stream  *gortsplib.ServerStream
	media   *description.Media
	stop    context.CancelFunc
	wake    chan struct{} // tells the player that what it waits for may have changed
	done    chan struct{}

	mu           sync.Mutex
	clip         *clip
	next         int // the clip's next frame
	stalled      bool
	awaited      bool // no reader has come yet, and the options say to wait for one
	readers      map[*gortsplib.ServerSession]bool
	sent         int
	failedLogins int
	err          error
}

// writeQueue is how many packets a reader may fall behind before it is dropped: about 11 MB.
const writeQueue = 8192

// Start listens and begins to play. The caller must Close the camera.
func Start(options Options) (*Camera, error) {
	address := cmp.Or(options.Listen, "127.0.0.1:0")
	if host, _, _ := net.SplitHostPort(address); !loopback.Is(host) {
		return nil, core.Invalidf("cannot serve RTSP on %q: give a loopback address and a port, such as 127.0.0.1:8554", options.Listen)
	}
	first, err := openClip(options.File)
	if err != nil {
		return nil, err
	}
	c := &Camera{
		options: options, clip: first, next: options.SkipFrames,
		stalled: options.Stalled, awaited: options.WaitForReader,
		media:   &description.Media{Type: description.MediaTypeVideo, Formats: []format.Format{first.format}},
		readers: map[*gortsplib.ServerSession]bool{},
		wake:    make(chan struct{}, 1), done: make(chan struct{}),
	}
	if err := c.serve(address); err != nil {
		first.file.Close()
		return nil, err
	}
	return c, nil
}

func (c *Camera) serve(address string) error {
	if frames := len(c.clip.track.Samples); c.next < 0 || c.next >= frames {
		return core.Invalidf("cannot skip %d frames: %s has %d", c.next, c.options.File, frames)
	}
	packets, err := c.clip.packetizer()
	if err != nil {
		return err
	}
	// A reader that connects at once waits at this lock until the stream exists.
	c.mu.Lock()
	c.server = &gortsplib.Server{Handler: handler{c}, RTSPAddress: address, WriteQueueSize: writeQueue}
	if err := c.server.Start(); err != nil {
		c.mu.Unlock()
		return fmt.Errorf("serving RTSP: %w", err)
	}
	c.stream = &gortsplib.ServerStream{Server: c.server, Desc: &description.Session{Medias: []*description.Media{c.media}}}
	err = c.stream.Initialize()
	c.mu.Unlock()
	if err != nil {
		c.server.Close()
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	go func() {
		defer close(c.done)
		err := c.play(ctx, packets)
		c.locked(func() { c.err = err })
	}()
	return nil
}

// Close hangs up on all readers and frees the port. It returns what stopped the playing early,
// if anything did, and may be called again.
func (c *Camera) Close() error {
	c.stop()
	<-c.done
	c.server.Close()
	c.stream.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clip.file.Close()
	return c.err
}

// Address is the host and port, to pass as Options.Listen for a restart.
func (c *Camera) Address() string { return c.server.NetListener().Addr().String() }

// URL holds no credentials. Any other path serves the same stream.
func (c *Camera) URL() string { return "rtsp://" + c.Address() + "/stream" }

// Done is closed once the last frame has been sent, or the playing has failed or been stopped.
func (c *Camera) Done() <-chan struct{} { return c.done }

// farewell is how long readers get to take in the last frames and leave.
const farewell = 30 * time.Second

// Wait returns when ctx ends, or when the camera is Done and its readers have left.
func (c *Camera) Wait(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-c.done:
	}
	for end := time.Now().Add(farewell); c.Readers() > 0 && ctx.Err() == nil && time.Now().Before(end); {
		time.Sleep(20 * time.Millisecond)
	}
}

// Stall stops the frames and leaves the connections open. New readers get as far as PLAY.
func (c *Camera) Stall() { c.locked(func() { c.stalled = true }) }

// Resume carries on with the frame at which Stall stopped.
func (c *Camera) Resume() {
	c.locked(func() { c.stalled = false })
	c.nudge()
}

// DropReaders hangs up on everyone who is reading. They may connect again.
func (c *Camera) DropReaders() {
	c.locked(func() {
		for reader := range c.readers {
			reader.Close()
		}
	})
}

// Switch carries on with the first frame of another file of the same codec. Readers stay
// connected, and learn of a new resolution only from the parameter sets in the stream.
func (c *Camera) Switch(file string) error {
	next, err := openClip(file)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	served := c.media.Formats[0]
	if reflect.TypeOf(next.format) != reflect.TypeOf(served) {
		next.file.Close()
		return core.Invalidf("cannot switch to %s: a stream cannot change its codec", file)
	}
	c.clip.file.Close()
	c.clip, c.next = next, 0
	next.describeIn(served)
	c.stream.ReloadDesc()
	return nil
}

// Readers counts those who have sent PLAY and are still connected.
func (c *Camera) Readers() (count int) {
	c.locked(func() { count = len(c.readers) })
	return count
}

// FramesSent counts the frames played so far, whether anyone read them or not.
func (c *Camera) FramesSent() (count int) {
	c.locked(func() { count = c.sent })
	return count
}

// FailedLogins counts requests with wrong credentials. A request with none, which is how every
// login begins, does not count.
func (c *Camera) FailedLogins() (count int) {
	c.locked(func() { count = c.failedLogins })
	return count
}

func (c *Camera) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}
