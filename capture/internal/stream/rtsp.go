package stream

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph264"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtph265"
	"github.com/bluenviron/gortsplib/v5/pkg/format/rtpmjpeg"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"
	"github.com/pion/rtp"
)

// assembler gathers packets, and reports true with each whole frame.
type assembler func(*rtp.Packet) (unit, bool, error)

func openRTSP(address Address, config Config) (Source, error) {
	target := base.URL(*address.URL)
	if address.Username != "" {
		target.User = url.UserPassword(address.Username, address.Password)
	}
	var frames *backlog
	client := &gortsplib.Client{
		Scheme: target.Scheme, Host: target.Host, UserAgent: "andon",
		Protocol:    new(gortsplib.ProtocolTCP),
		ReadTimeout: config.Timing.Silence, WriteTimeout: config.Timing.Silence,
		OnPacketsLost: func(uint64) { frames.lose() },
		OnDecodeError: func(error) {}, // a packet that it drops shows as lost
	}
	if err := client.Start(); err != nil {
		return nil, address.explainRTSP(err)
	}
	session, _, err := client.Describe(&target)
	if err != nil {
		return nil, address.explainRTSP(err)
	}
	media, kind := findVideo(session)
	if media == nil {
		return nil, fmt.Errorf("%s offers no H.264, H.265 or MJPEG video at this path: change the camera's encoding", target.Host)
	}
	if _, err := client.Setup(session.BaseURL, media, 0, 0); err != nil {
		return nil, address.explainRTSP(err)
	}
	frames = newBacklog(target.Host, config)
	source, assemble, err := sourceFor(kind, frames)
	if err != nil {
		return nil, address.explain(err)
	}
	client.OnPacketRTP(media, kind, receiver(assemble, frames))
	if _, err := client.Play(nil); err != nil {
		return nil, address.explainRTSP(err)
	}
	go func() { frames.fail(address.explainRTSP(client.Wait())) }()
	return source, nil
}

func findVideo(session *description.Session) (*description.Media, format.Format) {
	for _, media := range session.Medias {
		for _, kind := range media.Formats {
			switch kind.(type) {
			case *format.H264, *format.H265, *format.MJPEG:
				return media, kind
			}
		}
	}
	return nil, nil
}

func sourceFor(kind format.Format, frames *backlog) (Source, assembler, error) {
	h26x := func(codec codec, decode func(*rtp.Packet) ([][]byte, error), parameters ...[]byte) (Source, assembler) {
		packer := &packer{codec: codec, parameters: map[int][]byte{}}
		for i, set := range parameters {
			packer.parameters[codec.parameterSets[i]] = set
		}
		return &compressed{backlog: frames, codec: codec, start: time.Now(), number: frames.next - 1},
			func(packet *rtp.Packet) (unit, bool, error) {
				nalus, err := decode(packet)
				if err != nil {
					return unit{}, false, err
				}
				return packer.pack(nalus)
			}
	}
	switch kind := kind.(type) {
	case *format.H264:
		decoder, err := kind.CreateDecoder()
		source, assemble := h26x(avc, decoder.Decode, kind.SPS, kind.PPS)
		return source, assemble, err
	case *format.H265:
		decoder, err := kind.CreateDecoder()
		source, assemble := h26x(hevc, decoder.Decode, kind.VPS, kind.SPS, kind.PPS)
		return source, assemble, err
	}
	decoder := &rtpmjpeg.Decoder{}
	return newMJPEG(frames), func(packet *rtp.Packet) (unit, bool, error) {
		data, err := decoder.Decode(packet)
		return unit{data: data, key: true}, err == nil, err
	}, decoder.Init()
}

// receiver dates each frame by its first packet.
func receiver(assemble assembler, frames *backlog) func(*rtp.Packet) {
	var clock clock
	var stamp uint32
	var captured time.Time
	return func(packet *rtp.Packet) {
		before := captured
		if captured.IsZero() || packet.Timestamp != stamp {
			stamp, captured = packet.Timestamp, clock.date(packet.Timestamp, time.Now())
		}
		u, whole, err := assemble(packet)
		switch {
		case whole:
			// Without a marker, it takes the next frame's first packet to complete a frame.
			if u.captured = captured; !packet.Marker && !before.IsZero() {
				u.captured = before
			}
			frames.push(u)
			if packet.Marker {
				captured = time.Time{} // some cameras' stamps stand still
			}
		case errors.Is(err, errNoLayout):
			frames.fail(fmt.Errorf("%s: %w", frames.host, err))
		case err == nil, errors.Is(err, rtph264.ErrMorePacketsNeeded), errors.Is(err, rtph265.ErrMorePacketsNeeded),
			errors.Is(err, rtpmjpeg.ErrMorePacketsNeeded):
		default:
			frames.lose()
		}
	}
}

func (a Address) explainRTSP(err error) error {
	if refused, ok := errors.AsType[liberrors.ErrClientBadStatusCode](err); ok {
		return a.refusal(int(refused.Code))
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s closed the connection", a.URL.Host)
	}
	return a.explain(err)
}
