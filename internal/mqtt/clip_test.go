package mqtt

import (
	"bufio"
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func clipped(stream []byte, keep int) io.Reader {
	conn := newClippedConn(nil, keep)
	conn.in = bufio.NewReader(iotest.HalfReader(bytes.NewReader(stream)))
	return conn
}

func TestClippingCutsLongPayloadsAndNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keep := rapid.IntRange(1, 300).Draw(t, "keep")
		var sent, want bytes.Buffer
		for _, size := range rapid.SliceOf(rapid.IntRange(0, 20_000)).Draw(t, "sizes") {
			publish := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
			publish.TopicName, publish.Qos, publish.MessageID = "a/b", byte(size%2), 7
			publish.Payload = bytes.Repeat([]byte{byte(size)}, size)
			require.NoError(t, publish.Write(&sent))
			publish.Payload = publish.Payload[:min(size, keep)]
			require.NoError(t, publish.Write(&want))
			require.NoError(t, packets.NewControlPacket(packets.Pingresp).Write(io.MultiWriter(&sent, &want)))
		}
		got, err := io.ReadAll(clipped(sent.Bytes(), keep))
		require.NoError(t, err)
		require.True(t, bytes.Equal(want.Bytes(), got))
	})
}

func FuzzClip(f *testing.F) {
	f.Add([]byte{0x32, 9, 0, 1, 'a', 0, 7, 1, 2, 3, 4, 0xd0, 0})
	f.Add([]byte{0x30, 0xff, 0xff, 0xff, 0x7f, 0, 1, 'a'})
	f.Fuzz(func(t *testing.T, stream []byte) {
		got, _ := io.ReadAll(clipped(stream, 2))
		require.LessOrEqual(t, len(got), len(stream))
	})
}
