package link

import (
	"bytes"
	"fmt"
	"net"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/require"

	"andon/buffer"
	"andon/internal/rig"
)

type backlog struct {
	name        string
	tier        buffer.Tier
	count, size int
}

var backlogs = []backlog{{"records", buffer.Passes, 100_000, 0}, {"frames", buffer.ReviewFrames, 2000, 100_000}}

// fill returns a station that holds the backlog, and the bytes of one record with its picture.
func (l backlog) fill(b *testing.B) (s *station, bytes int) {
	s = newStation(b, plenty)
	for range 10 {
		s.write(l.count/10, l.tier, l.size)
	}
	require.NoError(b, s.outbox.Scan(l.tier, 0, func(r buffer.Record) bool { bytes = len(r.Body) + len(r.Blob); return false }))
	return s, bytes
}

// drain ends when the last ack is on the disk.
func (s *station) drain(url string) {
	s.connect(url, func(o *Options) { o.AckTimeout = 5 * time.Second })
	s.Flush(s.t.Context(), rig.Patience)
	require.Zero(s.t, s.stats().Waiting())
}

// BenchmarkDrain empties an outbox through Mosquitto into the hub's receiver, which keeps what it
// gets in memory. Bare paho sends as many messages of that size to a subscriber that counts them.
func BenchmarkDrain(b *testing.B) {
	for _, backlog := range backlogs {
		b.Run(backlog.name, func(b *testing.B) {
			broker := rig.StartMosquitto(b)
			centreOn(b, broker)
			var ours, bare rig.Stopwatch
			for b.Loop() {
				s, size := backlog.fill(b)
				ours.Time(func() { s.drain(broker.URL()) })
				s.Close()
				b.ReportMetric(float64(s.Counters().RecordsSent)/float64(backlog.count), "sends/record")
				bare.Time(func() { barePaho(b, broker.URL(), backlog.count, make([]byte, size)) })
			}
			ours.Compare(b, bare, "paho", b.N*backlog.count)
		})
	}
}

func barePaho(b *testing.B, url string, count int, payload []byte) {
	done := func(token paho.Token) { token.Wait(); require.NoError(b, token.Error()) }
	sender, receiver := paho.NewClient(paho.NewClientOptions().AddBroker(url)), paho.NewClient(paho.NewClientOptions().AddBroker(url))
	for _, client := range []paho.Client{sender, receiver} {
		done(client.Connect())
		defer client.Disconnect(0)
	}
	window := make(chan struct{}, 500) // Mosquitto drops what is beyond 1,000 for one subscriber
	done(receiver.Subscribe("bare", 1, func(paho.Client, paho.Message) { <-window }))
	for range count {
		window <- struct{}{}
		sender.Publish("bare", 1, false, payload)
	}
	for range cap(window) {
		window <- struct{}{}
	}
}

// BenchmarkDrainFromAfar does the same over a link with a round trip of 100 ms, connecting included.
// Each backlog is worth ten seconds of the link.
func BenchmarkDrainFromAfar(b *testing.B) {
	for _, megabits := range []int{10, 100} {
		for _, backlog := range backlogs {
			b.Run(fmt.Sprint(megabits, "Mbit/", backlog.name), func(b *testing.B) {
				broker, bytesPerSecond := rig.StartMosquitto(b), megabits*1e6/8
				centreOn(b, broker)
				url := distantLink(b, broker.Address(), 50*time.Millisecond, bytesPerSecond)
				backlog.count = 10 * bytesPerSecond / (backlog.size + 600) / 10 * 10
				var (
					ours rig.Stopwatch
					sent int
				)
				for b.Loop() {
					s, size := backlog.fill(b)
					ours.Time(func() { s.drain(url) })
					s.Close()
					sent += backlog.count * size
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(b.N*backlog.count)/ours.Wall.Seconds(), "records/s")
				b.ReportMetric(float64(sent)/ours.Wall.Seconds()/float64(bytesPerSecond), "of-link")
			})
		}
	}
}

// distantLink delays bytes and limits their rate, each way. It loses none, so TCP's own caution has no part in it.
func distantLink(b *testing.B, broker string, delay time.Duration, bytesPerSecond int) (url string) {
	type burst struct {
		data []byte
		due  time.Time
	}
	relay := func(from, to net.Conn) {
		line := make(chan burst, 4096)
		defer close(line)
		go func() {
			defer to.Close()
			for burst := range line {
				time.Sleep(time.Until(burst.due))
				_, _ = to.Write(burst.data)
			}
		}()
		var free time.Time // when the line has sent all that it was given
		for data := make([]byte, 16<<10); ; {
			n, err := from.Read(data)
			if err != nil {
				return
			}
			free = time.Now().Add(max(time.Until(free), 0) + time.Duration(n)*time.Second/time.Duration(bytesPerSecond))
			line <- burst{bytes.Clone(data[:n]), free.Add(delay)}
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", broker); err == nil {
				go relay(client, server)
				go relay(server, client)
			}
		}
	}()
	return "mqtt://" + listener.Addr().String()
}
