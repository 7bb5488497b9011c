package broker_test

import (
	"bufio"
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/broker"
	"andon/internal/core"
	"andon/internal/rig"
)

func start(t *testing.T, listen, dir string) *broker.Broker {
	t.Helper()
	b, err := broker.Start(broker.Options{Listen: listen, Dir: dir, SignIn: signIn})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return b
}

func addressOf(b *broker.Broker) string { return strings.TrimPrefix(b.URL(), "mqtt://") }

func await(t *testing.T, token mqtt.Token) {
	t.Helper()
	require.True(t, token.WaitTimeout(rig.Patience))
	require.NoError(t, token.Error())
}

func connect(t *testing.T, b *broker.Broker) mqtt.Client {
	t.Helper()
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker(b.URL()).SetAutoReconnect(false).SetUsername(b.Own().Username).SetPassword(b.Own().Password))
	await(t, client.Connect())
	t.Cleanup(func() { client.Disconnect(0) })
	return client
}

// subscribe returns a function that waits for the next message.
func subscribe(t *testing.T, b *broker.Broker, topic string) func() mqtt.Message {
	t.Helper()
	messages := make(chan mqtt.Message, 2000)
	await(t, connect(t, b).Subscribe(topic, 1, func(_ mqtt.Client, m mqtt.Message) { messages <- m }))
	return func() mqtt.Message {
		select {
		case m := <-messages:
			return m
		case <-time.After(rig.Patience):
			require.FailNow(t, "no message on "+topic)
			return nil
		}
	}
}

func mosquitto(t *testing.T, tool string, b *broker.Broker, topic string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, rig.Tool(t, tool), append([]string{"-L", b.URL() + "/" + topic, "-u", b.Own().Username, "-P", b.Own().Password, "-q", "1"}, args...)...)
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestDeliversInOrderAtQoS1(t *testing.T) {
	t.Parallel()
	b := start(t, "127.0.0.1:0", t.TempDir())
	next, sender := subscribe(t, b, "andon/v1/+/#"), connect(t, b)
	const count = 1500 // more than may be unacknowledged at once
	for i := range count {
		await(t, sender.Publish("andon/v1/press.3/records", 1, false, strconv.Itoa(i)))
	}
	for i := range count {
		m := next()
		require.Equal(t, strconv.Itoa(i), string(m.Payload()))
		require.Equal(t, "andon/v1/press.3/records", m.Topic())
		require.EqualValues(t, 1, m.Qos())
	}
	chunk := noise(128 << 10)
	await(t, sender.Publish("andon/v1/press-3/frames/a/0/1", 1, false, chunk))
	assert.True(t, bytes.Equal(chunk, next().Payload()))
}

func TestLargeRetainedMessageSurvivesARestart(t *testing.T) {
	t.Parallel()
	dir, policy := t.TempDir(), noise(1<<20)
	b := start(t, "127.0.0.1:0", dir)
	publish := mosquitto(t, "mosquitto_pub", b, "andon/v1/press-3/policy", "-r", "-s")
	publish.Stdin = bytes.NewReader(policy)
	require.NoError(t, publish.Run())
	b.Close()

	b = start(t, addressOf(b), dir)
	m := subscribe(t, b, "andon/v1/press-3/policy")()
	assert.True(t, m.Retained())
	assert.True(t, bytes.Equal(policy, m.Payload()))
	got, err := mosquitto(t, "mosquitto_sub", b, "andon/v1/+/policy", "-C", "1", "-N").Output()
	require.NoError(t, err)
	assert.True(t, bytes.Equal(policy, got))
}

func TestKilledClientLeavesItsWill(t *testing.T) {
	t.Parallel()
	const status = "andon/v1/press-3/status"
	b := start(t, "127.0.0.1:0", t.TempDir())
	await(t, connect(t, b).Publish(status, 1, true, "online"))
	next := subscribe(t, b, status)
	require.Equal(t, "online", string(next().Payload()))

	station := mosquitto(t, "mosquitto_sub", b, status, "--will-topic", status, "--will-payload", "offline", "--will-qos", "1", "--will-retain")
	out, err := station.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, station.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, station.Process.Kill())
	require.Error(t, station.Wait())

	assert.Equal(t, "offline", string(next().Payload()))
	rig.Wait(t, "the will to be retained", func() bool { return string(subscribe(t, b, status)().Payload()) == "offline" })
}

func TestOversizedMessageCostsOnlyItsSenderTheConnection(t *testing.T) {
	t.Parallel()
	b := start(t, "127.0.0.1:0", t.TempDir())
	next, sender := subscribe(t, b, "size"), connect(t, b)
	sender.Publish("size", 1, false, make([]byte, broker.MaxPacket+1))
	rig.Wait(t, "the sender to be cut off", func() bool { return !sender.IsConnectionOpen() })
	await(t, connect(t, b).Publish("size", 1, false, "small"))
	assert.Equal(t, "small", string(next().Payload()))
}

func TestStartNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for options, says := range map[*broker.Options]string{
		{Listen: ":0", Dir: t.TempDir()}:        "loopback",
		{Listen: "0.0.0.0:0", Dir: t.TempDir()}: "loopback",
		{Dir: t.TempDir()}:                      "loopback",
		{Listen: "127.0.0.1:0"}:                 "needs a folder",
		{Listen: "127.0.0.1:0", Dir: file}:      "not a directory",
	} {
		_, err := broker.Start(*options)
		assert.ErrorIs(t, err, core.ErrInvalid)
		assert.ErrorContains(t, err, says)
	}
	taken := addressOf(start(t, "127.0.0.1:0", t.TempDir()))
	_, err := broker.Start(broker.Options{Listen: taken, Dir: t.TempDir()})
	assert.ErrorContains(t, err, "address already in use")
}
