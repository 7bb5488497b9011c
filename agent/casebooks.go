package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"andon/agent/wire"
	"andon/buffer"
	"andon/config"
)

// Each rule has a folder under baselinesFolder, with its casebook and the pictures that this names.
const (
	baselinesFolder = "baselines"
	pictureSuffix   = ".picture"
)

func casebookDocument(ruleID string) string { return filepath.Join(baselinesFolder, ruleID, "watch") }

func picturePath(cfg *config.Config, ruleID, inspection string) string {
	return filepath.Join(cfg.Data, baselinesFolder, ruleID, inspection+pictureSuffix)
}

func viewOf(cfg *config.Config, r *config.Rule) string {
	return wire.SHA256(fmt.Append(nil, r.Camera, cfg.Camera(r.Camera).Masks, r.Zone, r.Trigger))
}

// openCasebooks gives each of a plan's rules its casebook. A rule that sees something else than it
// did starts again: its baselines no longer apply, and their pictures could show what is now masked.
func (s *Station) openCasebooks(p *plan) error {
	s.mu.Lock()
	before := maps.Clone(s.casebooks)
	s.mu.Unlock()
	casebooks, now := map[string]*casebook{}, time.Now()
	for id, r := range p.rules {
		c := before[id]
		if delete(before, id); c == nil {
			var err error
			if c, err = buffer.Load[*casebook](p.config.Data, casebookDocument(id)); errors.Is(err, buffer.ErrDamaged) {
				s.Log.Error("the baselines are damaged, so new ones are taken; check the picture", "rule", id)
			} else if err != nil {
				return err
			}
			if c == nil {
				c = &casebook{View: r.view, Camera: r.Camera}
			}
		}
		c.mu.Lock()
		if c.View != r.view {
			s.retire(p, id, c)
			c.View, c.Camera, c.latest = r.view, r.Camera, nil
		}
		if c.terms = p.terms(r); s.Mode != Stopped {
			c.Watch.Adopt(c.terms, now)
			c.changed, c.urgent = true, true
		}
		c.mu.Unlock()
		casebooks[id] = c
	}
	s.mu.Lock()
	s.casebooks = casebooks
	s.mu.Unlock()
	for id, c := range before {
		c.mu.Lock()
		s.retire(p, id, c)
		c.View = ""
		c.mu.Unlock()
	}
	return nil
}

// retire needs the casebook's lock. A command on a stopped station only leaves the old baselines out.
func (s *Station) retire(p *plan, ruleID string, c *casebook) {
	if cleared := c.Watch.Forget(time.Now()); s.Mode != Stopped {
		s.recordFindings(p, ruleID, c, cleared)
	}
}

// tendCasebooks audits and stores them until ctx ends.
func (s *Station) tendCasebooks(ctx context.Context) {
	ticks := time.NewTicker(time.Second)
	defer ticks.Stop()
	for tick := 0; ; tick++ {
		if tick%10 == 0 {
			s.audit()
			s.dropOrphans()
		}
		s.storeCasebooks(5 * time.Minute)
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return
		}
	}
}

// dropOrphans deletes the baselines of rules that the config no longer has.
func (s *Station) dropOrphans() {
	p := s.current()
	entries, _ := os.ReadDir(filepath.Join(p.config.Data, baselinesFolder))
	for _, entry := range entries {
		if p.rules[entry.Name()] == nil {
			_ = os.RemoveAll(filepath.Join(p.config.Data, baselinesFolder, entry.Name()))
		}
	}
}

// storeCasebooks writes at once those with a new baseline or finding, and the rest if their last
// writing is older than patience. A failure costs no verdict, so it is only logged.
func (s *Station) storeCasebooks(patience time.Duration) {
	s.storingCasebooks.Lock()
	defer s.storingCasebooks.Unlock()
	p := s.current()
	for id, r := range p.rules {
		var snapshot *casebookSnapshot
		s.withCasebook(r, func(c *casebook) {
			pictures := c.Watch.Evidence()
			if c.changed && (c.urgent || time.Since(c.stored) >= patience || !slices.Equal(pictures, c.pictures)) {
				c.changed, c.urgent, c.stored, c.pictures = false, false, time.Now(), pictures
				snapshot = &casebookSnapshot{wire.Encode(c), pictures}
			}
		})
		if snapshot == nil {
			continue
		}
		if err := s.storeCasebook(p.config, id, snapshot); err != nil {
			s.Log.Warn("the baselines could not be stored", "rule", id, "cause", err)
		}
	}
}

type casebookSnapshot struct {
	encoded  json.RawMessage
	pictures []string
}

func (s *Station) storeCasebook(cfg *config.Config, ruleID string, snapshot *casebookSnapshot) error {
	folder := filepath.Join(cfg.Data, baselinesFolder, ruleID)
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	missing := snapshot.pictures
	for _, entry := range entries {
		if id, isPicture := strings.CutSuffix(entry.Name(), pictureSuffix); isPicture && !slices.Contains(snapshot.pictures, id) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		} else {
			missing = slices.DeleteFunc(slices.Clone(missing), func(wanted string) bool { return wanted == id })
		}
	}
	for _, id := range missing {
		if kept, _ := s.folder.Recent.ByID(id); len(kept.Picture) > 0 {
			err = errors.Join(err, renameio.WriteFile(picturePath(cfg, ruleID, id), kept.Picture, 0o640, renameio.WithTempDir(folder)))
		}
	}
	return errors.Join(err, buffer.Save(s.folder, casebookDocument(ruleID), snapshot.encoded))
}

// evidence is empty if the picture is gone. The id must be one that the rule's casebook names.
func (s *Station) evidence(cfg *config.Config, ruleID, inspection string) []byte {
	if picture, err := os.ReadFile(picturePath(cfg, ruleID, inspection)); err == nil {
		return picture
	}
	kept, _ := s.folder.Recent.ByID(inspection)
	return kept.Picture
}
