// Package push sends a policy or a model to a station through any broker, and learns what became of it.
package push

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"andon/agent/wire"
	"andon/decide"
	"andon/internal/mqtt"
)

// Result is what became of a policy.
type Result string

// The results.
const (
	InForce    Result = "in_force"
	Refused    Result = "refused"
	Unanswered Result = "unanswered"
)

// Answer is a station's word on a policy, or the lack of one.
type Answer struct {
	Station string `json:"station"`
	Version int64  `json:"version"`
	SHA256  string `json:"sha256"`
	Result  Result `json:"result"`
	Reason  string `json:"reason,omitempty"`
}

// ErrBadPolicy marks a policy that no station would take, and that was not sent.
var ErrBadPolicy = errors.New("the policy was not sent")

// Policy publishes a policy and waits up to patience for the station's status to show its hash. Only
// then is it retained, and not if it was refused: it would replace a good one, and might apply later.
func Policy(ctx context.Context, broker mqtt.Broker, station string, policy []byte, patience time.Duration) (Answer, error) {
	parsed, err := decide.ParsePolicy(policy)
	if err != nil {
		return Answer{}, fmt.Errorf("%w: %w", ErrBadPolicy, err)
	}
	conn, statuses, err := listen(ctx, broker, wire.StatusChannel.Topic(station))
	if err != nil {
		return Answer{}, err
	}
	defer conn.Close()
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	answer := Answer{station, parsed.Version, decide.PolicySHA256(policy), Unanswered, "no station of that name has reported to this broker; check the name"}
	message := mqtt.Message{Topic: wire.PolicyChannel.Topic(station), Payload: policy}
	if err := conn.Publish(waiting, message); err != nil {
		return Answer{}, fmt.Errorf("publishing the policy: %w", err)
	}
	offered := map[string]bool{} // by instance: a station that connects just now has missed it
	statuses.Serve(waiting, func(messages []mqtt.Message) {
		for _, m := range messages {
			var status wire.Status
			if answer.Result != Unanswered || wire.Decode(m.Payload, &status) != nil {
				continue
			}
			if answer.hear(status, m.Retained); answer.Result != Unanswered {
				stop()
			} else if status.Online && !m.Retained && !offered[status.Instance] {
				offered[status.Instance] = true
				conn.Send(waiting, message)
			}
		}
	})
	if message.Retained = true; answer.Result != Refused {
		if err := conn.Publish(ctx, message); err != nil {
			return answer, fmt.Errorf("leaving the policy on the broker: %w", err)
		}
	}
	return answer, nil
}

// listen connects, and gathers the messages of one topic.
func listen(ctx context.Context, broker mqtt.Broker, topic string) (*mqtt.Conn, *mqtt.Inbox, error) {
	inbox := mqtt.NewInbox(decide.MaxPolicyBytes)
	conn, err := mqtt.Dial(ctx, broker, mqtt.Client{ID: "andon-push-" + strings.ToLower(rand.Text()[:10]), Receive: inbox.Put, MaxPayload: decide.MaxPolicyBytes})
	if err != nil {
		return nil, nil, fmt.Errorf("connecting to the broker: %w", err)
	}
	if err := conn.Subscribe(ctx, topic); err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn, inbox, nil
}

func (a *Answer) hear(status wire.Status, retained bool) {
	switch {
	case status.PolicySHA256 == a.SHA256:
		a.Result, a.Reason = InForce, ""
	// A retained refusal is from before this push, and its cause may be gone.
	case status.Refused != nil && status.Refused.SHA256 == a.SHA256 && !retained:
		a.Result, a.Reason = Refused, status.Refused.Reason
	case status.Online:
		a.Reason = "the station is online; check that the broker lets you write its policy topic, and takes a message of this size"
	default:
		a.Reason = "the station is offline; the broker keeps the policy for its return"
	}
}
