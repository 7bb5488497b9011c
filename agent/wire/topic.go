// Package wire is the protocol between a station and its centre: topics and JSON messages.
// docs/protocol.md describes it for people.
package wire

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const root = "andon/v1/"

var nameForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// ValidateName checks the name of a station, camera or rule, which stands in topics, metrics and file names.
func ValidateName(what, name string) error {
	if name == "" {
		return fmt.Errorf("%s is missing", what)
	}
	if !nameForm.MatchString(name) {
		return fmt.Errorf("%s %.80q must be up to 64 letters, digits, - and _", what, name)
	}
	return nil
}

// Channel is what follows the station's name in a topic.
type Channel string

// The channels.
const (
	StatusChannel  Channel = "status"
	RecordsChannel Channel = "records"
	FramesChannel  Channel = "frames" // followed by /ID/I/N
	AckChannel     Channel = "ack"
	PolicyChannel  Channel = "policy"
	CommandChannel Channel = "command"
	ReplyChannel   Channel = "reply"
	ModelsChannel  Channel = "models" // followed by /SHA256/OFFSET
)

// Topic is the channel's topic for a station, or for every station if that is "+".
func (c Channel) Topic(station string) string { return root + station + "/" + string(c) }

// Limits on a frame, far above what a station makes.
const (
	MaxFrameBytes = 64 << 20
	MaxChunks     = 1 << 16
)

// Chunk names one piece of a frame.
type Chunk struct {
	ID           string // of the frame record
	Index, Count int
}

// Topic is where a station sends the chunk.
func (c Chunk) Topic(station string) string {
	return fmt.Sprintf("%s/%s/%d/%d", FramesChannel.Topic(station), c.ID, c.Index, c.Count)
}

// Piece names some bytes of a model's bundle.
type Piece struct {
	SHA256 string // of the whole bundle
	Offset int64
}

// Topic is where the centre sends the piece.
func (p Piece) Topic(station string) string {
	return fmt.Sprintf("%s/%s/%d", ModelsChannel.Topic(station), p.SHA256, p.Offset)
}

// Address is a topic taken apart.
type Address struct {
	Station string
	Channel Channel
	Chunk   Chunk // on FramesChannel
	Piece   Piece // on ModelsChannel
}

// ParseTopic returns false for a topic that is not part of the protocol.
func ParseTopic(topic string) (Address, bool) {
	rest, ok := strings.CutPrefix(topic, root)
	levels := strings.Split(rest, "/")
	if !ok || len(levels) < 2 || levels[0] == "" {
		return Address{}, false
	}
	address := Address{Station: levels[0], Channel: Channel(levels[1])}
	if address.Channel == ModelsChannel && len(levels) == 4 {
		offset, err := strconv.ParseInt(levels[3], 10, 64)
		address.Piece = Piece{levels[2], offset}
		return address, err == nil
	}
	if address.Channel != FramesChannel {
		return address, len(levels) == 2
	}
	if len(levels) != 5 {
		return Address{}, false
	}
	index, indexErr := strconv.Atoi(levels[3])
	count, countErr := strconv.Atoi(levels[4])
	address.Chunk = Chunk{levels[2], index, count}
	return address, indexErr == nil && countErr == nil && 0 <= index && index < count && count <= MaxChunks
}
