package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"andon/agent/wire"
	"andon/config"
	"andon/hub/push"
	"andon/internal/core"
	"andon/internal/mqtt"
)

type policyPushCommand struct {
	File string `arg:"" help:"The policy, as andon tune --policy writes it."`
	pushFlags
}

// pushFlags say how to reach a station through its broker.
type pushFlags struct {
	Config   string        `short:"c" placeholder:"FILE" xor:"where" help:"Take the station and the broker from a station's config."`
	Broker   string        `placeholder:"URL" xor:"where" help:"mqtt://HOST:PORT or mqtts://HOST:PORT."`
	Station  string        `placeholder:"NAME" help:"The station's name."`
	Username string        `placeholder:"NAME" help:"For the broker. The password is read from ANDON_MQTT_PASSWORD, or the file that ANDON_MQTT_PASSWORD_FILE names."`
	CA       string        `name:"ca" placeholder:"FILE" help:"The certificate of the authority that signed the broker's."`
	Cert     string        `placeholder:"FILE" help:"A client certificate, for mutual TLS."`
	Key      string        `placeholder:"FILE" help:"Its key."`
	Insecure bool          `help:"Allow mqtt:// off loopback."`
	Timeout  time.Duration `default:"15s" help:"How long to wait for the station's answer."`
	JSON     bool          `help:"Print JSON."`
}

func (c policyPushCommand) Run(ctx context.Context) error {
	broker, station, err := c.destination()
	if err != nil {
		return err
	}
	policy, err := os.ReadFile(c.File)
	if err != nil {
		return core.Invalid(err)
	}
	return c.pushPolicy(ctx, broker, station, c.File, policy)
}

func (c pushFlags) pushPolicy(ctx context.Context, broker mqtt.Broker, station, file string, policy []byte) error {
	answer, err := push.Policy(ctx, broker, station, policy, c.Timeout)
	if errors.Is(err, push.ErrBadPolicy) {
		return fmt.Errorf("%s: %w", file, err)
	} else if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(answer)
	}
	switch answer.Result {
	case push.Refused:
		return fmt.Errorf("station %s refused version %d: %s", station, answer.Version, answer.Reason)
	case push.Unanswered:
		return fmt.Errorf("no answer about version %d: %s", answer.Version, answer.Reason)
	}
	if !c.JSON {
		fmt.Printf("Version %d is in force on station %s.\n", answer.Version, station)
	}
	return err
}

func (c pushFlags) destination() (broker mqtt.Broker, station string, err error) {
	password, err := secret("ANDON_MQTT_PASSWORD")
	if err != nil {
		return broker, "", err
	}
	broker = mqtt.Broker{URL: c.Broker, Username: c.Username, Password: password, CA: c.CA, Cert: c.Cert, Key: c.Key, Insecure: c.Insecure}
	station = c.Station
	if c.Config != "" {
		cfg, err := config.Load(c.Config)
		if err != nil {
			return broker, "", err
		}
		if cfg.MQTT == nil {
			return broker, "", core.Invalidf("%s names no broker; add an mqtt section, or put the thresholds in the config itself", c.Config)
		}
		broker, station = cfg.MQTT.Broker(), cmp.Or(c.Station, cfg.Station)
	}
	if broker.URL == "" || station == "" {
		return broker, "", core.Invalidf("say where to push: --broker URL --station NAME, or -c with the station's config")
	}
	return broker, station, core.Invalid(cmp.Or(broker.Validate(), wire.ValidateName("the station's name", station)))
}
