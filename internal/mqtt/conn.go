package mqtt

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
)

// Message is one MQTT message. All of ours go at QoS 1.
type Message struct {
	Topic    string
	Payload  []byte
	Retained bool
	Arrived  time.Time // of one that was received
}

// Client describes this end of a connection.
type Client struct {
	ID   string
	Will *Message
	// Receive is called for one message at a time. While it blocks, pings go unanswered.
	Receive func(Message)
	// MaxPayload bounds memory: a longer payload arrives cut to MaxPayload+1 bytes.
	MaxPayload int
}

// Conn is a connection with a clean session. Once it is lost, dial a new one.
type Conn struct {
	client paho.Client
	alive  context.Context
	lose   context.CancelCauseFunc
}

const (
	connectTimeout = 10 * time.Second
	keepAlive      = 15 * time.Second
	pingTimeout    = 20 * time.Second
)

// Dial connects. ctx bounds the connecting only.
func Dial(ctx context.Context, broker Broker, client Client) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := broker.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &Conn{}
	c.alive, c.lose = context.WithCancelCause(context.Background())
	context.AfterFunc(c.alive, func() { _ = socket.Close() })

	options := paho.NewClientOptions().AddBroker(broker.URL).SetProtocolVersion(4).
		SetClientID(client.ID).SetUsername(broker.Username).SetPassword(broker.Password).
		SetAutoReconnect(false).SetKeepAlive(keepAlive).SetPingTimeout(pingTimeout).SetWriteTimeout(keepAlive + pingTimeout).
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) {
			return newClippedConn(socket, client.MaxPayload+1), nil
		}).
		SetConnectionLostHandler(func(_ paho.Client, err error) { c.lose(fmt.Errorf("the connection was lost: %w", err)) }).
		SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
			client.Receive(Message{m.Topic(), m.Payload(), m.Retained(), time.Now()})
		})
	if client.Will != nil {
		options.SetBinaryWill(client.Will.Topic, client.Will.Payload, 1, client.Will.Retained)
	}
	c.client = paho.NewClient(options)
	if err = c.await(ctx, c.client.Connect()); err != nil {
		c.lose(err)
		if errors.Is(err, packets.ErrorRefusedNotAuthorised) || errors.Is(err, packets.ErrorRefusedBadUsernameOrPassword) {
			err = fmt.Errorf("the broker refused the sign-in (%w); check the username, password and certificate", err)
		}
		return nil, err
	}
	return c, nil
}

// await also watches the connection, since some of paho's tokens never complete.
func (c *Conn) await(ctx context.Context, token paho.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-c.alive.Done():
		return context.Cause(c.alive)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Alive ends when the connection does, with the reason as its cause.
func (c *Conn) Alive() context.Context { return c.alive }

// ErrRefused is the broker's no to a subscription.
var ErrRefused = errors.New("the broker refused the subscription")

// Subscribe returns once the broker has granted the subscription.
func (c *Conn) Subscribe(ctx context.Context, topic string) error {
	token := c.client.Subscribe(topic, 1, nil)
	if err := c.await(ctx, token); err != nil {
		return err
	}
	for _, granted := range token.(*paho.SubscribeToken).Result() {
		if granted > 2 { // which paho does not count as an error
			return fmt.Errorf("%w to %s; allow it in the broker's access rules", ErrRefused, topic)
		}
	}
	return nil
}

// Send hands a message to the connection, in order, and returns a function that waits for the
// broker to acknowledge it. Brokers also acknowledge messages that they drop.
func (c *Conn) Send(ctx context.Context, m Message) (acknowledged func() error) {
	handed := make(chan paho.Token, 1)
	go func() { handed <- c.client.Publish(m.Topic, 1, m.Retained, m.Payload) }() // can block past the connection's end
	select {
	case token := <-handed:
		return func() error { return c.await(ctx, token) }
	case <-c.alive.Done():
		return func() error { return context.Cause(c.alive) }
	case <-ctx.Done():
		return func() error { return context.Cause(ctx) }
	}
}

// Publish sends a message and waits for the broker to acknowledge it.
func (c *Conn) Publish(ctx context.Context, m Message) error { return c.Send(ctx, m)() }

// Close says goodbye, so that the broker drops the will.
func (c *Conn) Close() {
	const graceMilliseconds = 500
	if c.alive.Err() == nil {
		c.client.Disconnect(graceMilliseconds)
	}
	c.Drop()
}

// Drop cuts the connection, so that the broker publishes the will.
func (c *Conn) Drop() { c.lose(net.ErrClosed) }
