package stream

import (
	"errors"
	"image"
	"maps"
	"slices"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h265"
)

// codec is what differs between H.264 and H.265.
type codec struct {
	name          string // FFmpeg's
	kind          func(firstByte byte) int
	pictureKinds  [2]int // the first and the last
	parameterSets []int
	sps           int
	isKey         func(nalus [][]byte) bool
	layout        func(sps []byte) (layout, error)
	// endOfSequence makes the decoder forget the frames before a keyframe that would refer to them.
	endOfSequence []byte
}

var (
	avc = codec{
		name: "h264", kind: func(b byte) int { return int(b & 0x1f) }, isKey: h264.IsRandomAccess,
		pictureKinds: [2]int{1, 5}, parameterSets: []int{7, 8}, sps: 7,
		layout: func(data []byte) (layout, error) {
			var sps h264.SPS
			if err := sps.Unmarshal(data); err != nil {
				return layout{}, err
			}
			return layout{image.Pt(sps.Width(), sps.Height()), int(sps.ChromaFormatIdc), int(sps.BitDepthLumaMinus8)}, nil
		},
	}
	hevc = codec{
		name: "hevc", kind: func(b byte) int { return int(b >> 1 & 0x3f) }, isKey: h265.IsRandomAccess,
		pictureKinds: [2]int{0, 31}, parameterSets: []int{32, 33, 34}, sps: 33,
		endOfSequence: []byte{0, 0, 0, 1, 36 << 1, 1},
		layout: func(data []byte) (layout, error) {
			var sps h265.SPS
			if err := sps.Unmarshal(data); err != nil {
				return layout{}, err
			}
			return layout{image.Pt(sps.Width(), sps.Height()), int(sps.ChromaFormatIdc), int(sps.BitDepthLumaMinus8)}, nil
		},
	}
)

var errNoLayout = errors.New("the stream does not state a usable picture size")

// packer turns NAL units into frames, and makes each keyframe decodable on its own.
type packer struct {
	codec      codec
	parameters map[int][]byte // the latest of each kind
	carried    []byte         // those that came without a picture
	layout     layout
}

// pack reports false for units that hold no picture.
func (p *packer) pack(nalus [][]byte) (u unit, ok bool, err error) {
	nalus = slices.DeleteFunc(nalus, func(nalu []byte) bool { return len(nalu) == 0 })
	u.key = p.codec.isKey(nalus)
	missing := maps.Clone(p.parameters)
	size := 0
	for _, nalu := range nalus {
		kind := p.codec.kind(nalu[0])
		ok, size = ok || kind >= p.codec.pictureKinds[0] && kind <= p.codec.pictureKinds[1], size+4+len(nalu)
		if slices.Contains(p.codec.parameterSets, kind) {
			p.parameters[kind] = slices.Clone(nalu)
		}
		if kind == p.codec.sps {
			missing = nil
		}
	}
	u.data = make([]byte, 0, size)
	if u.key {
		p.layout, err = p.codec.layout(p.parameters[p.codec.sps])
		if size := p.layout.size; err != nil || min(size.X, size.Y) <= 0 || max(size.X, size.Y) > 16384 {
			return u, false, errNoLayout
		}
		for _, kind := range p.codec.parameterSets {
			u.data = appendNALU(u.data, missing[kind])
		}
	}
	u.data = append(u.data, p.carried...)
	for _, nalu := range nalus {
		u.data = appendNALU(u.data, nalu)
	}
	if p.carried, u.layout = nil, p.layout; !ok && len(u.data) < 1<<16 {
		p.carried = u.data
	}
	return u, ok, nil
}

func appendNALU(data, nalu []byte) []byte {
	if len(nalu) == 0 {
		return data
	}
	return append(append(data, 0, 0, 0, 1), nalu...)
}
