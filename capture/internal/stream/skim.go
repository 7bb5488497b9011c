package stream

import "time"

// packets reads a file without decoding it, and is always one packet ahead.
type packets struct {
	ffmpeg
	at   time.Duration
	key  bool
	more bool
}

func (p *packets) step() {
	if p.more = p.advance(); p.more {
		p.at, p.key = p.position(), p.Get(propertyIsKey) != 0
	}
}

// startSkimming takes over after the first frame, which was a keyframe.
func (v *video) startSkimming() {
	raw, ok := v.openPackets()
	if !ok {
		return
	}
	ahead := &packets{ffmpeg: raw}
	ahead.step()
	ahead.step()
	keys, ok := openFFmpeg(v.config.Source, "avdiscard;nonkey", propertyThreads, 1)
	if !ok {
		raw.Close()
		return
	}
	keys.advance()
	v.decoder.Close()
	v.decoder, v.packets = keys, ahead
}

// skim reports false when keyframes will not do.
func (v *video) skim(demand Demand) (shot Shot, ok bool, err error) {
	if !v.packets.more {
		return shot, true, v.end()
	}
	at, key := v.packets.at, v.packets.key
	v.at = max(v.at, at)
	if !demand.sparse() || v.at > demand.Due+demand.Slack || key && (at < v.at || !v.decoder.advance() || v.decoder.position() != at) {
		return shot, false, nil
	}
	// Frames that are stored after a keyframe may be shown before it, and so count toward its number.
	for v.packets.step(); key && v.packets.more && v.packets.at < at; v.packets.step() {
		v.count++
	}
	v.count++
	return Shot{Number: v.count - 1, At: v.at, Decoded: key}, true, nil
}
