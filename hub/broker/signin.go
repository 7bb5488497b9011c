package broker

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"andon/agent/wire"
)

// Login is who a client proved to be.
type Login struct {
	// ID names the credential, for Cut.
	ID string
	// Station is empty for an engineer's tool.
	Station string
}

// HubName is the hub's own username. No station may have it, or it could use the hub's client ids.
const HubName = "hub"

var (
	stationWrites = []wire.Channel{wire.StatusChannel, wire.RecordsChannel, wire.FramesChannel + "/>", wire.ReplyChannel}
	// To subscribe to models/# is to subscribe to models too.
	stationReads = []wire.Channel{wire.StatusChannel, wire.AckChannel, wire.PolicyChannel, wire.CommandChannel, wire.ModelsChannel, wire.ModelsChannel + "/>"}
	// Not ack: a station deletes what is acked, and only the hub knows what is stored.
	toolWrites = []wire.Channel{wire.PolicyChannel, wire.CommandChannel, wire.ModelsChannel + "/>"}
)

// subjects are the topics as NATS spells them, where * and > are the wildcards.
func subjects(station string, channels []wire.Channel) *server.SubjectPermission {
	allowed := &server.SubjectPermission{}
	for _, channel := range channels {
		allowed.Allow = append(allowed.Allow, strings.ReplaceAll(channel.Topic(station), "/", "."))
	}
	return allowed
}

// door is the NATS server's view of a Broker.
type door struct{ *Broker }

func (d door) Check(client server.ClientAuthentication) bool {
	d.admitting.RLock()
	defer d.admitting.RUnlock()
	connection, err := d.server.Connz(&server.ConnzOptions{CID: client.GetID()})
	if err != nil || len(connection.Conns) != 1 {
		return false
	}
	clientID, given := connection.Conns[0].MQTTClient, client.GetOpts()
	user, err := d.admit(given.Username, given.Password, clientID)
	if err != nil {
		slog.Warn("the broker refused a client", "client", fmt.Sprintf("%.100s", clientID), "from", client.RemoteAddress(), "cause", err)
		// The server logs the username of a refused client, where people also paste secrets.
		user = &server.User{Username: "refused"}
	}
	client.RegisterUser(user)
	return err == nil
}

func (b *Broker) admit(username, password, clientID string) (*server.User, error) {
	if subtle.ConstantTimeCompare([]byte(password), []byte(b.own.Password)) == 1 {
		return &server.User{Username: HubName}, nil
	}
	if password == "" {
		return nil, errors.New("it gave no password; enrol a station with `andon join`, or give a tool an API token")
	}
	login, err := b.signIn(username, password)
	if err != nil {
		return nil, err
	}
	if login.Station == "" {
		return &server.User{Username: login.ID, Permissions: &server.Permissions{Publish: subjects("*", toolWrites)}}, nil
	}
	// A client evicts any other of its id. With a dash in the rest, `press` could pose as `press-3`.
	prefix := "andon-" + login.Station + "-"
	if rest, ok := strings.CutPrefix(clientID, prefix); !ok || strings.Contains(rest, "-") {
		return nil, fmt.Errorf("this station's client id must be %s and then text without a dash; remove client_id from its config", prefix)
	}
	return &server.User{Username: login.ID, Permissions: &server.Permissions{
		Publish: subjects(login.Station, stationWrites), Subscribe: subjects(login.Station, stationReads),
	}}, nil
}

// Cut disconnects the clients that signed in as a Login. Call it once SignIn refuses them.
func (b *Broker) Cut(loginID string) {
	b.admitting.Lock()
	defer b.admitting.Unlock()
	// Both calls fail only for bad options, or a client that has gone already.
	connections, _ := b.server.Connz(&server.ConnzOptions{User: loginID, Limit: b.server.NumClients() + 1})
	for _, connection := range connections.Conns {
		_ = b.server.DisconnectClientByID(connection.Cid)
	}
}
