package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"andon/agent/wire"
	"andon/buffer"
	"andon/capture"
	"andon/config"
	"andon/internal/core"
	"andon/internal/mqtt"
)

// Checkup is what Check found.
type Checkup struct {
	OK            bool                       `json:"ok"`
	Station       string                     `json:"station"`
	PolicyVersion int64                      `json:"policy_version"`
	Rules         map[string]wire.RuleStatus `json:"rules"`
	Cameras       map[string]Probe           `json:"cameras"`
	Broker        *Probe                     `json:"broker,omitempty"`
	Problems      []string                   `json:"problems"`
}

// Probe is the outcome of trying a camera or the broker.
type Probe struct {
	Name    string `json:"name"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
	Picture string `json:"picture,omitempty"` // a saved frame, with its zones and masks drawn on it
}

// probeTimeout outlasts the gap between the keyframes of most cameras.
const probeTimeout = 45 * time.Second

// Check loads the models and the cached policy, and tries the cameras and the broker. It saves a
// picture from each camera in the folder pictures, and changes nothing else, so it can run beside
// the station. Its error is for a config that could not run at all.
func Check(ctx context.Context, cfg *config.Config, pictures string) (Checkup, error) {
	p, err := restorePlan(cfg, Continuous)
	if err != nil {
		return Checkup{}, err
	}
	defer p.models.closeExcept(nil)
	if err := checkCertificates(cfg); err != nil {
		return Checkup{}, err
	}
	checkup := Checkup{
		Station: cfg.Station, PolicyVersion: p.policy.Version, Problems: append([]string{}, p.problems()...),
		Rules: map[string]wire.RuleStatus{}, Cameras: map[string]Probe{},
	}
	for id, r := range p.rules {
		checkup.Rules[id] = r.status()
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	running, _ := buffer.Load[lineState](cfg.Data, lineDocument) // without it, the rules' own zones are drawn
	probes := make([]Probe, len(cfg.Cameras))
	var probing sync.WaitGroup
	for i := range cfg.Cameras {
		camera := &cfg.Cameras[i]
		sku := running.contextOf(camera.ID)[core.SKU]
		probing.Go(func() { probes[i] = probeCamera(ctx, camera, p.watches(camera.ID, sku), pictures) })
	}
	if cfg.MQTT != nil {
		checkup.Broker = new(probeBroker(ctx, cfg))
	}
	probing.Wait()

	for i, probe := range probes {
		if checkup.Cameras[cfg.Cameras[i].ID] = probe; !probe.OK {
			checkup.Problems = append(checkup.Problems, fmt.Sprintf("camera %q: %s", probe.Name, probe.Detail))
		}
	}
	if checkup.Broker != nil && !checkup.Broker.OK {
		checkup.Problems = append(checkup.Problems, "broker: "+checkup.Broker.Detail)
	}
	checkup.OK = len(checkup.Problems) == 0
	return checkup, nil
}

func probeCamera(ctx context.Context, camera *config.Camera, watches []capture.Watch, pictures string) Probe {
	spec := specOf(camera)
	look, err := capture.Probe(ctx, spec)
	if errors.Is(err, capture.ErrNoPicture) {
		return Probe{Name: camera.Name, OK: true, Detail: err.Error()}
	} else if err != nil {
		return Probe{Name: camera.Name, Detail: err.Error()}
	}
	defer look.Release()
	frames, err := look.Frames()
	if err != nil {
		return Probe{Name: camera.Name, Detail: err.Error()}
	}
	zones := map[string]core.Zone{}
	for _, watch := range watches {
		zones[watch.Rule] = watch.Zone
	}
	path := filepath.Join(pictures, camera.ID+".jpg")
	drawn, err := frames[0].Annotate(zones, spec.Masks)
	if err == nil {
		err = cmp.Or(os.MkdirAll(pictures, 0o750), os.WriteFile(path, drawn, 0o640))
	}
	if err != nil {
		return Probe{Name: camera.Name, Detail: "saving its picture: " + err.Error()}
	}
	size := frames[0].Size()
	return Probe{Name: camera.Name, OK: true, Detail: fmt.Sprintf("%d x %d", size.X, size.Y), Picture: path}
}

// probeBroker uses a client id of its own, so that it never evicts the running station.
func probeBroker(ctx context.Context, cfg *config.Config) Probe {
	conn, err := mqtt.Dial(ctx, cfg.MQTT.Broker(), mqtt.Client{ID: "andon-check-" + strings.ToLower(rand.Text()[:10]), Receive: func(mqtt.Message) {}})
	if err == nil {
		defer conn.Close()
		for _, channel := range []wire.Channel{wire.AckChannel, wire.PolicyChannel, wire.CommandChannel} {
			err = cmp.Or(err, conn.Subscribe(ctx, channel.Topic(cfg.Station)))
		}
	}
	if err != nil {
		return Probe{Name: cfg.MQTT.URL, Detail: err.Error()}
	}
	return Probe{Name: cfg.MQTT.URL, OK: true, Detail: "connected and subscribed"}
}
