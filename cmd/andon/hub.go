package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"andon/hub"
	"andon/hub/access"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/mqtt"
	"andon/internal/watchdog"
)

type hubCommand struct {
	hubPlace

	Serve  hubServeCommand  `cmd:"" default:"withargs" help:"Run the hub. This is what plain andon hub does."`
	People hubPeopleCommand `cmd:"" help:"List or add people, or replace a lost password."`
	Token  hubTokenCommand  `cmd:"" help:"Print a one-time token for andon join."`
	Backup hubBackupCommand `cmd:"" help:"Copy the hub, running or not, to a new folder."`
	Move   hubMoveCommand   `cmd:"" help:"Copy a stopped hub from its folder to PostgreSQL and a bucket, and verify the copy."`
}

type hubServeCommand struct {
	Listen string `default:"127.0.0.1:8480" placeholder:"HOST:PORT" help:"For the pages and the API (default: ${default})."`
	MQTT   string `name:"mqtt" default:"127.0.0.1:1883" placeholder:"HOST:PORT" help:"For the hub's own broker (default: ${default})."`
	JSON   bool   `help:"Print the addresses as one line of JSON."`

	Backbone string `placeholder:"FILE|builtin" help:"The pretrained network for retraining (default: MobileNetV3 if andon teach has downloaded it, else builtin, which is weaker)."`

	TLS     bool     `name:"tls" group:"Encryption" help:"Use TLS on loopback too. Elsewhere it is always on."`
	Name    []string `group:"Encryption" placeholder:"HOST" help:"A name by which people and stations reach the hub."`
	TLSCert string   `name:"tls-cert" group:"Encryption" and:"pair" placeholder:"FILE" help:"Your own certificate for the pages."`
	TLSKey  string   `name:"tls-key" group:"Encryption" and:"pair" placeholder:"FILE" help:"Its key."`

	Broker   string `group:"An existing broker" placeholder:"URL" help:"Use this broker, mqtt:// or mqtts://, and run none."`
	Username string `group:"An existing broker" placeholder:"NAME" help:"For the broker. The password is read from ANDON_MQTT_PASSWORD, or the file that ANDON_MQTT_PASSWORD_FILE names."`
	CA       string `name:"ca" group:"An existing broker" placeholder:"FILE" help:"The certificate of the authority that signed the broker's."`
	Cert     string `group:"An existing broker" placeholder:"FILE" help:"A client certificate, for mutual TLS."`
	Key      string `group:"An existing broker" placeholder:"FILE" help:"Its key."`
	Insecure bool   `group:"An existing broker" help:"Allow mqtt:// off loopback."`

	FrameDays  uint16 `group:"Retention of what has no label (0: no limit)" default:"90" placeholder:"N" help:"Keep frames this long (default: ${default})."`
	FrameSpace string `group:"Retention of what has no label (0: no limit)" default:"50GB" placeholder:"SIZE" help:"Keep this much of the newest frames (default: ${default})."`
	RecordDays uint16 `group:"Retention of what has no label (0: no limit)" default:"400" placeholder:"N" help:"Keep records this long (default: ${default})."`
}

func (c hubServeCommand) options(place hubPlace) (hub.Options, error) {
	const day = 24 * time.Hour
	space, err := humanize.ParseBytes(c.FrameSpace)
	if err != nil || space > 1<<60 || space > 0 && space < 1e6 {
		return hub.Options{}, core.Invalidf("--frame-space %.40q must be a size of 1MB or more, such as 50GB, or 0 for no limit", c.FrameSpace)
	}
	if c.Broker == "" && c.Username+c.CA+c.Cert+c.Key != "" {
		return hub.Options{}, core.Invalidf("--username, --ca, --cert and --key are for --broker; a certificate for the pages is --tls-cert")
	}
	servers, err := place.servers()
	if err != nil {
		return hub.Options{}, err
	}
	password, err := secret("ANDON_MQTT_PASSWORD")
	return hub.Options{
		Data: place.Data, Servers: servers, Listen: c.Listen, BrokerListen: c.MQTT, Backbone: c.Backbone, Log: slog.Default(),
		Broker:    mqtt.Broker{URL: c.Broker, Username: c.Username, Password: password, CA: c.CA, Cert: c.Cert, Key: c.Key, Insecure: c.Insecure},
		Security:  access.Security{TLS: c.TLS, Names: c.Name, Cert: c.TLSCert, Key: c.TLSKey},
		Retention: store.Retention{Frames: time.Duration(c.FrameDays) * day, FrameBytes: int64(space), Records: time.Duration(c.RecordDays) * day},
	}, err
}

// hubStart is what a hub prints when it is up. The secrets are there only until they have been used.
type hubStart struct {
	URL       string `json:"url"`
	Broker    string `json:"broker"`
	FirstLink string `json:"first_link,omitempty"`
	JoinToken string `json:"join_token,omitempty"`
}

func (c hubServeCommand) Run(ctx context.Context, parent *hubCommand) error {
	options, err := c.options(parent.hubPlace)
	if err != nil {
		return err
	}
	running, err := hub.Start(ctx, options)
	if err != nil {
		return err
	}
	defer running.Close()
	start := hubStart{URL: running.URL, Broker: running.BrokerURL}
	if start.FirstLink, err = running.FirstLink(ctx); err != nil {
		return err
	}
	if start.JoinToken, err = running.Guard.FirstJoinToken(ctx); err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(start)
	} else {
		start.print()
	}
	if err == nil {
		slog.Info("the hub is running", "url", running.URL, "data", parent.Data)
		watchdog.Feed(ctx, slog.Default()) // until ctx ends
	}
	return err
}

func (s hubStart) print() {
	fmt.Printf("The hub is at %s, and its broker at %s.\n", s.URL, s.Broker)
	if s.FirstLink != "" {
		fmt.Printf("\nOpen this link to become its first engineer. It works once:\n\n  %s\n", s.FirstLink)
	}
	if s.JoinToken != "" {
		fmt.Printf("\nRun this beside a station's config to enrol it. It works once:\n\n  andon join %s\n", s.JoinToken)
	}
}

type hubBackupCommand struct {
	To   string `arg:"" placeholder:"DIR" help:"A folder that does not exist yet."`
	JSON bool   `help:"Print JSON."`
}

func (c hubBackupCommand) Run(ctx context.Context, parent *hubCommand) error {
	if parent.Database+parent.Bucket != "" {
		return core.Invalidf("a hub on PostgreSQL is backed up with that server's tools, such as pg_dump, and then a copy of the bucket")
	}
	done, err := hub.Backup(ctx, parent.Data, c.To)
	if err != nil {
		return err
	}
	if done.Gone > 0 {
		slog.Warn("some frames had no file: retention removed them meanwhile, or the folder of frames is damaged", "frames", done.Gone)
	}
	if c.JSON {
		return printJSON(done)
	}
	fmt.Printf("Copied the hub with %d frames. To restore it: andon hub --data %s\n", done.Frames, done.Folder)
	return nil
}
