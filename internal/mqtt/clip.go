package mqtt

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// clippedConn cuts incoming payloads short before paho reads them into memory. paho's own limit
// drops the connection, and a retained message would then come back with every reconnect.
type clippedConn struct {
	net.Conn
	in      *bufio.Reader
	keep    int       // bytes of each payload
	packet  io.Reader // what paho has yet to read of the present packet
	surplus int       // what is to be thrown away after that
}

func newClippedConn(conn net.Conn, keep int) *clippedConn {
	return &clippedConn{Conn: conn, in: bufio.NewReader(conn), keep: keep, packet: bytes.NewReader(nil)}
}

func (c *clippedConn) Read(p []byte) (int, error) {
	for {
		n, err := c.packet.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		if err := c.nextPacket(); err != nil {
			return 0, err
		}
	}
}

// nextPacket reads a fixed header. MQTT's "remaining length" is encoded as a Uvarint is.
func (c *clippedConn) nextPacket() error {
	if _, err := c.in.Discard(c.surplus); err != nil {
		return err
	}
	flags, err := c.in.ReadByte()
	if err != nil {
		return err
	}
	declared, err := binary.ReadUvarint(c.in)
	if err != nil {
		return err
	}
	const protocolLimit = 1 << 28
	length := int(min(declared, protocolLimit))
	kept := min(length, 1<<10) // the other packets that a client gets are a few bytes long
	if flags>>4 == packets.Publish {
		topicLength, err := c.in.Peek(2)
		if err != nil {
			return err
		}
		head := 2 + int(binary.BigEndian.Uint16(topicLength))
		if qos := flags >> 1 & 3; qos > 0 {
			head += 2 // the packet id
		}
		kept = min(length, head+c.keep)
	}
	c.surplus = length - kept
	c.packet = io.MultiReader(bytes.NewReader(binary.AppendUvarint([]byte{flags}, uint64(kept))), io.LimitReader(c.in, int64(kept)))
	return nil
}
