package rig

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Mosquitto is a real broker on loopback. It keeps nothing on disk, so a restart loses all it had.
type Mosquitto struct {
	Port    int
	t       testing.TB
	folder  string
	process *Process
}

// FreePort returns a loopback port that was free a moment ago. It lies below those that the system
// hands out, so that nothing takes it while a test has its server stopped.
func FreePort(t testing.TB) int {
	for range 1000 {
		port := 10_000 + rand.IntN(20_000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// StartMosquitto starts a broker with the given lines of configuration, and stops it with the test.
func StartMosquitto(t testing.TB, settings ...string) *Mosquitto {
	m := &Mosquitto{Port: FreePort(t), t: t, folder: t.TempDir()}
	m.Start(settings...)
	return m
}

// Address is the broker's host and port.
func (m *Mosquitto) Address() string { return fmt.Sprint("127.0.0.1:", m.Port) }

// URL is the broker's address for a plain connection.
func (m *Mosquitto) URL() string { return "mqtt://" + m.Address() }

// Start starts the broker again, on the same port.
func (m *Mosquitto) Start(settings ...string) {
	m.t.Helper()
	current, err := user.Current()
	require.NoError(m.t, err)
	lines := append([]string{fmt.Sprintf("listener %d 127.0.0.1", m.Port), "user " + current.Username, "log_dest stderr"}, settings...)
	if !strings.Contains(strings.Join(settings, "\n"), "allow_anonymous") {
		lines = append(lines, "allow_anonymous true")
	}
	m.process = Start(m.t, exec.Command(Tool(m.t, "mosquitto"), "-c", WriteFile(m.t, m.folder, "mosquitto.conf", strings.Join(lines, "\n")+"\n")))
	m.process.AwaitLog(" running")
}

// Kill ends the broker without warning.
func (m *Mosquitto) Kill() { m.process.Kill() }

// Signal sends the broker a signal.
func (m *Mosquitto) Signal(signal os.Signal) { m.process.Signal(signal) }

// Log is what the broker has logged since it last started.
func (m *Mosquitto) Log() string { return m.process.Stderr() }

// Publish runs mosquitto_pub, at QoS 1, with any further flags.
func (m *Mosquitto) Publish(topic, payload string, flags ...string) {
	m.t.Helper()
	message := "--stdin-file"
	if payload == "" {
		message = "--null-message"
	}
	command := exec.Command(Tool(m.t, "mosquitto_pub"), append(m.clientFlags(topic), append([]string{message}, flags...)...)...)
	command.Stdin = strings.NewReader(payload)
	out, err := command.CombinedOutput()
	require.NoError(m.t, err, "%s", out)
}

// Subscribe runs mosquitto_sub, and returns once that has subscribed. It prints a line for each message.
func (m *Mosquitto) Subscribe(topic string) *Process {
	m.t.Helper()
	// Its own probe comes back only when the subscriptions stand.
	probe := "probe/" + strings.ToLower(cryptorand.Text())
	m.Publish(probe, "subscribed", "-r")
	subscriber := Start(m.t, exec.Command(Tool(m.t, "mosquitto_sub"), append(m.clientFlags(probe), "-t", topic)...))
	Wait(m.t, "mosquitto_sub", func() bool { return strings.HasPrefix(subscriber.stdout.String(), "subscribed\n") })
	subscriber.stdout.discard(len("subscribed\n"))
	return subscriber
}

func (m *Mosquitto) clientFlags(topic string) []string {
	return []string{"-h", "127.0.0.1", "-p", fmt.Sprint(m.Port), "-q", "1", "-t", topic}
}

// WriteFile writes a file, with any folders above it, so that nobody sees it half written. It returns the path.
func WriteFile(t testing.TB, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path+".tmp", []byte(content), 0o600))
	require.NoError(t, os.Rename(path+".tmp", path))
	return path
}
