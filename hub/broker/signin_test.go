package broker_test

import (
	"crypto/tls"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/broker"
	"andon/internal/mqtt"
	"andon/internal/rig"
)

func signIn(username, password string) (broker.Login, error) {
	switch password {
	case "of " + username:
		return broker.Login{ID: "id-" + username, Station: username}, nil
	case "token":
		return broker.Login{ID: "id-token"}, nil
	}
	return broker.Login{}, errors.New("unknown")
}

type client struct {
	*mqtt.Conn
	heard chan mqtt.Message
}

func dial(t *testing.T, to mqtt.Broker, id string, will *mqtt.Message) (client, error) {
	c := client{heard: make(chan mqtt.Message, 100)}
	var err error
	c.Conn, err = mqtt.Dial(t.Context(), to, mqtt.Client{ID: id, Will: will, MaxPayload: 1000, Receive: func(m mqtt.Message) { c.heard <- m }})
	if err == nil {
		t.Cleanup(c.Drop)
	}
	return c, err
}

func mustDial(t *testing.T, to mqtt.Broker, id string) client {
	t.Helper()
	c, err := dial(t, to, id, nil)
	require.NoError(t, err)
	return c
}

func as(b *broker.Broker, username, password string) mqtt.Broker {
	return mqtt.Broker{URL: b.URL(), CA: b.Own().CA, Username: username, Password: password}
}

// topicsUntil returns the topics that arrive before the last one.
func (c client) topicsUntil(t *testing.T, last string) (topics []string) {
	t.Helper()
	rig.Wait(t, "a message on "+last, func() bool {
		for len(c.heard) > 0 {
			m := <-c.heard
			if m.Topic == last {
				return true
			}
			topics = append(topics, m.Topic)
		}
		return false
	})
	return topics
}

func TestEveryClientSignsIn(t *testing.T) {
	t.Parallel()
	b := start(t, "127.0.0.1:0", t.TempDir())
	for _, login := range [][2]string{{}, {"press", ""}, {"press", "of oven"}, {broker.HubName, ""}, {broker.HubName, "hub"}} {
		_, err := dial(t, as(b, login[0], login[1]), "andon-press-1", nil)
		assert.ErrorContains(t, err, "refused the sign-in", login)
	}
}

func TestEachWritesOnlyItsOwnTopics(t *testing.T) {
	t.Parallel()
	for password, allowed := range map[string][]string{
		"of press": {"andon/v1/press/status", "andon/v1/press/records", "andon/v1/press/frames/a/0/1", "andon/v1/press/reply"},
		"token":    {"andon/v1/press/policy", "andon/v1/press/command", "andon/v1/press-3/policy", "andon/v1/press-3/command", "andon/v1/press/models/a/0", "andon/v1/press-3/models/a/0"},
	} {
		b := start(t, "127.0.0.1:0", t.TempDir())
		live := mustDial(t, b.Own(), "live")
		require.NoError(t, live.Subscribe(t.Context(), "#"))
		writer := mustDial(t, as(b, "press", password), "andon-press-1")
		for _, station := range []string{"press", "press-3"} {
			for _, channel := range []string{"status", "records", "frames/a/0/1", "reply", "ack", "policy", "command", "models/a/0", "other"} {
				require.NoError(t, writer.Publish(t.Context(), mqtt.Message{Topic: "andon/v1/" + station + "/" + channel, Payload: []byte("x"), Retained: true}))
			}
		}
		late := mustDial(t, b.Own(), "late")
		require.NoError(t, late.Subscribe(t.Context(), "#"))
		require.NoError(t, late.Publish(t.Context(), mqtt.Message{Topic: "end"}))
		assert.ElementsMatch(t, allowed, live.topicsUntil(t, "end"))
		assert.ElementsMatch(t, allowed, late.topicsUntil(t, "end"), "retained")
	}
}

func TestAWillIsHeldToTheSameTopics(t *testing.T) {
	t.Parallel()
	b := start(t, "127.0.0.1:0", t.TempDir())
	hub := mustDial(t, b.Own(), "hub")
	require.NoError(t, hub.Subscribe(t.Context(), "#"))
	for id, topic := range map[string]string{"andon-press-1": "andon/v1/oven/status", "andon-press-2": "andon/v1/press/status"} {
		_, err := dial(t, as(b, "press", "of press"), id, &mqtt.Message{Topic: topic, Payload: []byte("gone"), Retained: true})
		require.NoError(t, err)
	}
	b.Cut("id-press")
	assert.Empty(t, hub.topicsUntil(t, "andon/v1/press/status"))
	late := mustDial(t, b.Own(), "late")
	require.NoError(t, late.Subscribe(t.Context(), "#"))
	require.NoError(t, late.Publish(t.Context(), mqtt.Message{Topic: "end"}))
	assert.NotContains(t, late.topicsUntil(t, "end"), "andon/v1/oven/status")
}

func TestAStationReadsOnlyWhatIsMeantForIt(t *testing.T) {
	t.Parallel()
	b := start(t, "127.0.0.1:0", t.TempDir())
	hub, station := mustDial(t, b.Own(), "hub"), mustDial(t, as(b, "press", "of press"), "andon-press-1")
	require.NoError(t, hub.Publish(t.Context(), mqtt.Message{Topic: "andon/v1/oven/policy", Payload: []byte("x"), Retained: true}))
	for _, topic := range []string{"#", "+/+/+/+", "andon/v1/#", "andon/v1/+/policy", "andon/v1/oven/policy", "andon/v1/press-3/status", "andon/v1/press/records"} {
		assert.ErrorIs(t, station.Subscribe(t.Context(), topic), mqtt.ErrRefused, topic)
	}
	for _, channel := range []string{"status", "ack", "policy", "command"} {
		topic := "andon/v1/press/" + channel
		require.NoError(t, station.Subscribe(t.Context(), topic))
		require.NoError(t, hub.Publish(t.Context(), mqtt.Message{Topic: topic}))
		assert.Empty(t, station.topicsUntil(t, topic))
	}
	require.NoError(t, station.Subscribe(t.Context(), "andon/v1/press/models/#"))
	require.NoError(t, hub.Publish(t.Context(), mqtt.Message{Topic: "andon/v1/press/models/a/0"}))
	assert.Empty(t, station.topicsUntil(t, "andon/v1/press/models/a/0"))
	assert.NoError(t, mustDial(t, as(b, "me", "token"), "tool").Subscribe(t.Context(), "andon/v1/#"))
}

func TestOnlyCutEndsAnotherStationsConnection(t *testing.T) {
	t.Parallel()
	b := start(t, "127.0.0.1:0", t.TempDir())
	press3, press := mustDial(t, as(b, "press-3", "of press-3"), "andon-press-3-a"), mustDial(t, as(b, "press", "of press"), "andon-press-a")
	for _, id := range []string{"andon-press-3-a", "andon-hub", "tool", ""} {
		_, err := dial(t, as(b, "press", "of press"), id, nil)
		assert.ErrorContains(t, err, "refused the sign-in", id)
	}
	b.Cut("id-press")
	rig.Wait(t, "the connection to end", func() bool { return press.Alive().Err() != nil })
	assert.NoError(t, press3.Subscribe(t.Context(), "andon/v1/press-3/ack"))
}

func TestWithTLSNothingGoesInTheClear(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rig.WriteCertificates(t, dir)
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key"))
	require.NoError(t, err)
	b, err := broker.Start(broker.Options{Listen: "127.0.0.1:0", Dir: dir, SignIn: signIn, TLS: &tls.Config{Certificates: []tls.Certificate{pair}}, CA: filepath.Join(dir, "ca.crt")})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	mustDial(t, b.Own(), "hub")
	mustDial(t, as(b, "press", "of press"), "andon-press-1")
	_, err = dial(t, mqtt.Broker{URL: "mqtt://" + b.Address().String(), Username: "press", Password: "of press"}, "andon-press-2", nil)
	assert.Error(t, err)
}
