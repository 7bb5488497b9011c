package agent

import (
	"cmp"
	"reflect"

	"andon/config"
	"andon/internal/core"
)

// reloadConfig reads the config and the models again. If anything in them is bad, it changes nothing.
// Cameras and a link whose settings are the same go on undisturbed.
func (s *Station) reloadConfig() {
	before := s.current().config
	err := s.swapPlan()
	s.mu.Lock()
	s.reload = err
	s.mu.Unlock()
	if err != nil {
		s.Log.Error("the new config is bad, so the old one stays", "cause", err)
		s.announce()
		return
	}
	if after := s.current().config; s.linkOptions(before) != s.linkOptions(after) {
		s.stopLink()
		s.startLink(after)
	}
	s.announce()
	s.Log.Info("reloaded the config")
}

func (s *Station) swapPlan() error {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	old := s.current()
	cfg, err := config.Load(old.config.Path)
	if err == nil {
		err = cmp.Or(needsRestart(old.config, cfg), checkCertificates(cfg))
	}
	if err != nil {
		return err
	}
	next, err := newPlan(cfg, newLoader(cfg.Data, s.Mode, old.models, true), old.bindings, old.policy)
	if err != nil {
		return err
	}

	s.saveBindings(next.bindings)
	s.stopCameras(func(c *camera) bool {
		return !watched(cfg, c.spec.ID) || !reflect.DeepEqual(c.spec, specOf(cfg.Camera(c.spec.ID)))
	})
	s.adopt(next)
	s.folder.Outbox.SetQuota(int64(cfg.Storage.Outbox))
	s.folder.Recent.SetQuota(int64(cfg.Storage.Recent))
	s.syncCameras()
	next.report(s.Log)
	return nil
}

func needsRestart(old, next *config.Config) error {
	if old.Station != next.Station || old.Data != next.Data || old.Listen != next.Listen || old.API.Cert != next.API.Cert || old.API.Key != next.API.Key || !reflect.DeepEqual(old.PLC, next.PLC) {
		return core.Invalidf("station, data, listen, api.cert, api.key and plc change only with a restart")
	}
	return nil
}

func checkCertificates(cfg *config.Config) error {
	if cfg.MQTT == nil {
		return nil
	}
	_, err := cfg.MQTT.Broker().TLS()
	return err
}
