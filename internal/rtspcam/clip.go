package rtspcam

import (
	"os"
	"slices"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/mp4/codecs"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/pmp4"
	"github.com/pion/rtp"

	"andon/internal/core"
)

const payloadType = 96

// clip is the video track of an open MP4 file.
type clip struct {
	file       *os.File
	track      *pmp4.Track
	format     format.Format
	parameters [][]byte
}

func openClip(path string) (*clip, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, core.Invalid(err)
	}
	const remedy = "convert it with `ffmpeg -i FILE -an -c:v h264 NEW.mp4`"
	var movie pmp4.Presentation
	if err := movie.Unmarshal(file); err != nil {
		file.Close()
		return nil, core.Invalidf("%s is not a whole, unfragmented MP4 file (%w): %s", path, err, remedy)
	}
	for _, track := range movie.Tracks {
		// Without a duration there is no pace, and a loop would spin.
		if !slices.ContainsFunc(track.Samples, func(s *pmp4.Sample) bool { return s.Duration > 0 }) {
			continue
		}
		switch codec := track.Codec.(type) {
		case *codecs.H264:
			described := &format.H264{PayloadTyp: payloadType, PacketizationMode: 1, SPS: codec.SPS, PPS: codec.PPS}
			return &clip{file, track, described, [][]byte{codec.SPS, codec.PPS}}, nil
		case *codecs.H265:
			described := &format.H265{PayloadTyp: payloadType, VPS: codec.VPS, SPS: codec.SPS, PPS: codec.PPS}
			return &clip{file, track, described, [][]byte{codec.VPS, codec.SPS, codec.PPS}}, nil
		}
	}
	file.Close()
	return nil, core.Invalidf("%s holds no H.264 or H.265 frames, or is fragmented: %s", path, remedy)
}

// frame is one picture, in the order of decoding.
type frame struct {
	units    [][]byte
	duration time.Duration
	delay    time.Duration // from decoding to showing, which differ where there are B-frames
}

// frame puts the parameter sets before every keyframe, as a camera does.
func (c *clip) frame(index int) (frame, error) {
	sample := c.track.Samples[index]
	var units h264.AVCC // MP4 frames H.265 in the same way
	payload, err := sample.GetPayload()
	if err == nil {
		err = units.Unmarshal(payload)
	}
	if err != nil {
		return frame{}, core.Invalidf("%s is damaged at frame %d: %w", c.file.Name(), index, err)
	}
	if !sample.IsNonSyncSample {
		units = slices.Concat(c.parameters, units)
	}
	scale := time.Duration(c.track.TimeScale)
	return frame{
		units:    units,
		duration: time.Duration(sample.Duration) * time.Second / scale,
		delay:    time.Duration(sample.PTSOffset) * time.Second / scale,
	}, nil
}

// packetizer cuts a frame's units into RTP packets, and numbers them.
type packetizer interface {
	Encode(units [][]byte) ([]*rtp.Packet, error)
}

func (c *clip) packetizer() (packetizer, error) {
	if described, ok := c.format.(*format.H264); ok {
		return described.CreateEncoder()
	}
	return c.format.(*format.H265).CreateEncoder()
}

// describeIn copies the clip's parameter sets into a format of the same codec.
func (c *clip) describeIn(served format.Format) {
	switch served := served.(type) {
	case *format.H264:
		served.SPS, served.PPS = c.parameters[0], c.parameters[1]
	case *format.H265:
		served.VPS, served.SPS, served.PPS = c.parameters[0], c.parameters[1], c.parameters[2]
	}
}
