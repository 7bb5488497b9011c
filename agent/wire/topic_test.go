package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTopicsThatAreNotOursAreNotParsed(t *testing.T) {
	for _, topic := range []string{"andon/v2/s/ack", "andon/v1//ack", "andon/v1/s", "andon/v1/s/ack/1", "andon/v1/s/frames/id/1/1", "andon/v1/s/frames/id/-1/2", "andon/v1/s/frames/id/0/99999999", "andon/v1/s/models/x/y"} {
		_, ok := ParseTopic(topic)
		assert.False(t, ok, topic)
	}
}

func FuzzParseTopic(f *testing.F) {
	f.Add(Chunk{"id", 1, 2}.Topic("s"))
	f.Add(Piece{"abc", 100}.Topic("s"))
	f.Add(AckChannel.Topic("s"))
	f.Fuzz(func(t *testing.T, topic string) {
		address, ok := ParseTopic(topic)
		if !ok {
			return
		}
		rebuilt := address.Channel.Topic(address.Station)
		if address.Channel == FramesChannel {
			rebuilt = address.Chunk.Topic(address.Station)
			require.Less(t, address.Chunk.Index, address.Chunk.Count)
		} else if address.Piece != (Piece{}) {
			rebuilt = address.Piece.Topic(address.Station)
		}
		again, ok := ParseTopic(rebuilt)
		require.True(t, ok)
		require.Equal(t, address, again)
	})
}
