package push

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/mqtt"
)

// Transfer is a model on its way to one station.
type Transfer struct {
	Broker  mqtt.Broker
	Station string
	Rule    string
	Bundle  []byte // from infer.Bundle
	Model   core.ModelHash
	MaxMS   float64 // see wire.ModelOffer
	// Patience is how long the station may be silent, or receive nothing more. Its check gets longer.
	Patience time.Duration
	Progress func(received int64) // may be nil
}

const (
	pieceBytes = 100_000
	// A window of pieces goes out before the station is asked how far it has come.
	windowBytes = 10 * pieceBytes
	askAgain    = 3 * time.Second
	// checkPatience outlasts the station's own limit for checking a model and timing the running one.
	checkPatience = 5 * time.Minute
)

// ErrModelRefused is the station's no, as opposed to its silence.
var ErrModelRefused = errors.New("the station refused the model")

// Stage sends what the station lacks of the bundle, and returns once the station has checked it.
// Calling it again after any interruption goes on from where that left off. The model runs only
// once a policy names it.
func (t Transfer) Stage(ctx context.Context) (wire.Staging, error) {
	conn, inbox, err := listen(ctx, t.Broker, wire.ReplyChannel.Topic(t.Station))
	if err != nil {
		return wire.Staging{}, err
	}
	defer conn.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	session := strings.ToLower(rand.Text()[:10])
	replies := make(chan wire.Reply)
	go inbox.Serve(ctx, func(messages []mqtt.Message) { forward(ctx, messages, session, replies) })

	offer := wire.ModelOffer{Rule: t.Rule, Model: t.Model, SHA256: wire.SHA256(t.Bundle), Bytes: int64(len(t.Bundle)), MaxMS: t.MaxMS}
	received, giveUp := int64(-1), time.Now().Add(t.Patience)
	for round := 0; time.Now().Before(giveUp); round++ {
		command := struct {
			wire.Command
			wire.ModelOffer
		}{wire.Command{ID: fmt.Sprint(session, "-", round), Type: wire.StageModel, Expires: time.Now().Add(24 * time.Hour)}, offer} // clocks differ
		if err := conn.Publish(ctx, mqtt.Message{Topic: wire.CommandChannel.Topic(t.Station), Payload: wire.Encode(command)}); err != nil {
			return wire.Staging{}, err
		}
		reply, err := awaitReply(ctx, replies, command.ID)
		switch {
		case err != nil:
			return wire.Staging{}, err
		case reply.ID == "":
			continue
		case !reply.OK:
			return wire.Staging{}, fmt.Errorf("%w: %s", ErrModelRefused, reply.Error)
		case reply.Staging.Staged:
			return *reply.Staging, nil
		}
		from := min(max(reply.Staging.Received, 0), offer.Bytes)
		to := min(from+windowBytes, offer.Bytes)
		if from > received {
			if received, giveUp = from, time.Now().Add(t.Patience); to == offer.Bytes {
				giveUp = giveUp.Add(checkPatience)
			}
		}
		if t.Progress != nil {
			t.Progress(from)
		}
		for piece := range slices.Chunk(t.Bundle[from:to], pieceBytes) {
			conn.Send(ctx, mqtt.Message{Topic: wire.Piece{SHA256: offer.SHA256, Offset: from}.Topic(t.Station), Payload: piece})
			from += int64(len(piece))
		}
	}
	if received < 0 {
		return wire.Staging{}, fmt.Errorf("station %s does not answer; check its name, and that it is online", t.Station)
	}
	return wire.Staging{}, fmt.Errorf("the transfer stalled at %d of %d bytes; check that station %s is online and may read its models/# topics, and push again to resume", received, offer.Bytes, t.Station)
}

func forward(ctx context.Context, messages []mqtt.Message, session string, to chan<- wire.Reply) {
	for _, m := range messages {
		var reply wire.Reply
		if wire.Decode(m.Payload, &reply) == nil && strings.HasPrefix(reply.ID, session) && (!reply.OK || reply.Staging != nil) {
			select {
			case to <- reply:
			case <-ctx.Done():
			}
		}
	}
}

// awaitReply returns the zero Reply if it is time to ask again. The outcome of a check counts
// whichever question it answers; an older count of bytes does not.
func awaitReply(ctx context.Context, replies <-chan wire.Reply, id string) (wire.Reply, error) {
	var late wire.Reply
	for timeout := time.After(askAgain); ; {
		select {
		case reply := <-replies:
			if reply.ID == id || !reply.OK || reply.Staging.Staged {
				return reply, nil
			}
			late = reply
		case <-timeout:
			return late, nil // on a link slower than askAgain, no reply is ever in time
		case <-ctx.Done():
			return wire.Reply{}, context.Cause(ctx)
		}
	}
}
