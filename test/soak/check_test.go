package soak

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"andon/agent/wire"
	"andon/buffer"
	"andon/hub/store"
	"andon/internal/core"
)

// excuses are the losses that the faults so far make due.
type excuses struct {
	reasons []buffer.Reason
	// endangered are the seqs that waited in the outbox when its file was damaged. A loss record for
	// damage names wide ranges, which must not excuse a record that had been acked before.
	endangered map[uint64]bool
}

func (s *station) excuse(reasons ...buffer.Reason) {
	s.locked(func() { s.excuses.reasons = append(s.excuses.reasons, reasons...) })
}

// holdings are what the hub has of one station.
type holdings struct {
	checksums   map[string]uint32 // by id
	seqs        map[place]wire.Kind
	losses      []wire.Loss
	files       map[string]int // inspections of each part that came as a file
	verdicts    map[core.Verdict]int
	errors      map[string]int  // by rule and the start of the reason
	inspections map[string]bool // also those known only from their labels
}

type place struct {
	epoch string
	seq   uint64
}

// settle ends the traffic, insists that each station works again, and stops everything once the hub has it all.
func (p *plant) settle() (last map[*station]wire.Status) {
	p.stopTraffic()
	p.traffic.Wait()
	last = map[*station]wire.Status{}
	for _, s := range p.stations {
		m := p.truth.newModel()
		p.await(s.name+" to take a model", func() bool { return s.stage(p.t.Context(), m) })
		p.await(s.name+" to take a policy", func() bool { return s.pushPolicy(p.t.Context(), m) })
		p.await(s.name+" to pass a part", func() bool { return s.post().Verdict == core.Pass })
		p.await(s.name+" to see through its camera", func() bool {
			return s.inspect("/trigger", wire.Encode(wire.TriggerRequest{Rule: gateRule})).Verdict == core.Pass
		})
		p.await(s.name+" to read its folder", func() bool {
			files, _ := os.ReadDir(s.incoming())
			return !slices.ContainsFunc(files, func(file os.DirEntry) bool { return !strings.Contains(file.Name(), broken) })
		})
		p.await(s.name+" to deliver everything, and to have no problem", func() bool {
			status, ok := s.status()
			last[s] = status
			return ok && status.Outbox.Records == 0 && len(status.Problems) == 0
		})
		s.kill()
	}
	p.hub.end(syscall.SIGTERM)
	return last
}

// check holds what the hub has against what the stations said, and logs the totals.
func (p *plant) check() map[*station]*holdings {
	last := p.settle()
	kept, err := store.Open(p.t.Context(), p.hub.data)
	p.must(err)
	defer kept.Close()
	all := map[*station]*holdings{}
	for _, s := range p.stations {
		held := p.holdingsOf(s, kept)
		s.checkRecords(held, last[s])
		s.checkFiles(held)
		counted, err := kept.Count(p.t.Context(), store.Filter{Station: s.name})
		if p.must(err); counted != int64(len(held.inspections)) {
			p.violations.add(countedTwice, "the hub counts %d inspections of %s, and has %d", counted, s.name, len(held.inspections))
		}
		all[s] = held
	}
	ledgers, err := kept.Ledgers(p.t.Context())
	p.must(err)
	for _, ledger := range ledgers {
		if ledger.Missing > 0 {
			p.violations.add(unexplainedSeq, "by the hub's own count, %+v", ledger)
		}
	}
	for _, s := range p.services {
		log, err := os.ReadFile(s.logPath())
		p.must(err)
		for _, sign := range []string{"DATA RACE", "\npanic: ", "\nfatal error: "} {
			if bytes.Contains(log, []byte(sign)) {
				p.violations.add(crashed, "%q in %s", sign, s.logPath())
			}
		}
	}
	return all
}

func (p *plant) holdingsOf(s *station, kept *store.Store) *holdings {
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(p.hub.data, store.DatabaseFile)+"?mode=ro")
	p.must(err)
	defer db.Close()
	rows, err := db.Query(`SELECT body FROM records WHERE station = ?`, s.name)
	p.must(err)
	defer rows.Close()
	h := &holdings{
		checksums: map[string]uint32{}, seqs: map[place]wire.Kind{}, files: map[string]int{},
		verdicts: map[core.Verdict]int{}, errors: map[string]int{}, inspections: map[string]bool{},
	}
	for rows.Next() {
		var body []byte
		p.must(rows.Scan(&body))
		header := decode[wire.Header](p, body)
		at := place{header.Epoch, header.Seq}
		if h.seqs[at] != "" {
			p.violations.add(countedTwice, "%s gave out %v twice", s.name, at)
		}
		h.checksums[header.ID], h.seqs[at] = crc32.ChecksumIEEE(body), header.Kind
		switch header.Kind {
		case wire.InspectionKind:
			i := decode[wire.Inspection](p, body)
			p.truth.judge(i, p.violations)
			if h.inspections[i.ID] = true; i.Verdict == core.Error {
				h.errors[fmt.Sprintf("%s: %.40s", i.Rule, i.Reason)]++
			}
			if h.verdicts[i.Verdict]++; i.Rule == dropRule {
				h.files[i.Context[core.Part]]++
			}
		case wire.LabelKind:
			h.inspections[decode[wire.Label](p, body).Inspection] = true
		case wire.LossKind:
			h.losses = append(h.losses, decode[wire.Loss](p, body))
		case wire.FrameKind:
			frame := decode[wire.Frame](p, body)
			if _, picture, err := kept.Picture(p.t.Context(), store.Ref{Station: s.name, ID: frame.Inspection}); wire.SHA256(picture) != frame.SHA256 {
				p.violations.add(changedRecord, "the picture of %s: %v", body, err)
			}
		}
	}
	p.must(rows.Err())
	return h
}

func decode[T any](p *plant, body []byte) (record T) {
	p.must(json.Unmarshal(body, &record))
	return record
}

// reasonsFor lists the reasons of the loss records that name a seq.
func (h *holdings) reasonsFor(at place) (reasons []buffer.Reason) {
	for _, loss := range h.losses {
		if loss.Epoch == at.epoch && slices.ContainsFunc(loss.Ranges, func(r [2]uint64) bool { return r[0] <= at.seq && at.seq <= r[1] }) {
			reasons = append(reasons, buffer.Reason(loss.Reason))
		}
	}
	return reasons
}

func (s *station) checkRecords(h *holdings, last wire.Status) {
	v := s.plant.violations
	for _, loss := range h.losses {
		if !slices.Contains(s.excuses.reasons, buffer.Reason(loss.Reason)) {
			v.add(undueLoss, "%s: %s", s.name, wire.Encode(loss))
		}
	}
	s.checkSeqs(h, last)
	var inspections, labels, shed, destroyed, labelsDestroyed int
	for id, c := range s.confirmed {
		checksum, arrived := h.checksums[id]
		if !arrived && c.epoch == last.Epoch && c.seq > last.Outbox.LastSeq && c.seq <= last.Outbox.LastSeq+afterLastStatus {
			continue
		}
		isLabel := c.kind == wire.LabelKind
		if isLabel {
			labels++
		} else {
			inspections++
		}
		if arrived {
			if checksum != c.checksum {
				v.add(changedRecord, "%s of %s", id, s.name)
			}
			continue
		}
		switch reasons := h.reasonsFor(place{c.epoch, c.seq}); {
		case slices.Contains(reasons, buffer.Damaged) && s.excuses.endangered[c.seq]:
			if destroyed++; isLabel {
				labelsDestroyed++
			}
		case isLabel:
			v.add(lostLabel, "%s of %s, for %q", id, s.name, reasons)
		case slices.Contains(reasons, buffer.OverQuota) || slices.Contains(reasons, buffer.DiskFull):
			shed++
		default:
			v.add(lostRecord, "%s of %s, for %q", id, s.name, reasons)
		}
	}
	s.plant.t.Logf("%s confirmed %d inspections, %d labels, %d policies and %d models, and answered %d triggers with its camera out. "+
		"Reported lost: %d shed, %d in a damaged file, of them %d labels. The hub has %d records; verdicts %v.",
		s.name, inspections, labels, s.swaps.policies.Load(), s.swaps.models.Load(), s.darkTriggers, shed, destroyed, labelsDestroyed, len(h.checksums), h.verdicts)
	s.plant.t.Logf("%s gave errors for %s", s.name, wire.Encode(h.errors))
}

// afterLastStatus is how many records the belt, which never stops, may add between the last status and the kill.
const afterLastStatus = 20

func (s *station) checkSeqs(h *holdings, last wire.Status) {
	lostUpTo := map[uint64]uint64{}
	for _, loss := range h.losses {
		for _, r := range loss.Ranges {
			if loss.Epoch == last.Epoch {
				lostUpTo[r[0]] = max(lostUpTo[r[0]], r[1])
			}
		}
	}
	for seq, reach := uint64(1), uint64(0); seq <= last.Outbox.LastSeq; seq++ {
		if reach = max(reach, lostUpTo[seq]); seq > reach && h.seqs[place{last.Epoch, seq}] == "" {
			s.plant.violations.add(unexplainedSeq, "%d of %s", seq, s.name)
		}
	}
}

// checkFiles insists on one inspection of each file, short of what the losses own up to.
func (s *station) checkFiles(h *holdings) {
	allowed, damaged := len(s.excuses.endangered), slices.Contains(s.excuses.reasons, buffer.Damaged)
	for _, loss := range h.losses {
		for _, count := range loss.Counts {
			if count.Kind == wire.InspectionKind && count.Rule == dropRule && loss.Reason != string(buffer.Unstored) {
				allowed += int(count.Count)
			}
		}
	}
	for _, part := range s.dropped {
		switch _, whole := s.plant.truth.stillOf(part); {
		case h.files[part] > 1 && !damaged:
			s.plant.violations.add(countedTwice, "%s inspected %s %d times", s.name, part, h.files[part])
		case h.files[part] == 0 && whole: // a broken one gets its error only after a wait
			if allowed--; allowed < 0 {
				s.plant.violations.add(lostPart, "%s of %s", part, s.name)
			}
		}
	}
}

// insist fails the test on any violation.
func (p *plant) insist() {
	if len(p.violations.breaches()) > 0 {
		p.t.Errorf("with seed %d:\n%v", *seed, p.violations)
	}
}
