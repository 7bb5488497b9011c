package soak

import (
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"andon/agent/wire"
	"andon/buffer"
)

// spoilFile does to a file what a failing disk or a careless hand would.
func (p *plant) spoilFile(path string, random *rand.Rand) {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return
	}
	if random.IntN(4) == 0 {
		p.must(os.Truncate(path, random.Int64N(info.Size())))
	} else {
		p.spoilPage(path, random)
	}
}

// spoilPage zeroes or garbles a page that is in use, or a byte of it.
func (p *plant) spoilPage(path string, random *rand.Rand) {
	const page = 4096
	content, err := os.ReadFile(path)
	p.must(err)
	at := 0
	for range 1000 {
		if at = random.IntN(len(content)); content[at] != 0 {
			break
		}
	}
	junk := []byte{^content[at]}
	if how := random.IntN(3); how > 0 {
		at = at / page * page
		junk = make([]byte, min(page, len(content)-at))
		for i := range junk {
			junk[i] = byte(random.Uint32()) * byte(how-1)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	p.must(err)
	defer file.Close()
	_, err = file.WriteAt(junk, int64(at))
	p.must(err)
}

func (s *station) outboxPath() string { return filepath.Join(s.data, "outbox.db") }

// endanger notes what the outbox holds, or is yet to report as lost, before its file is damaged.
// It reads a copy, and returns the last seq.
func (s *station) endanger() uint64 {
	p := s.plant
	copied, err := os.MkdirTemp(s.home, "copy")
	p.must(err)
	defer os.RemoveAll(copied)
	content, err := os.ReadFile(s.outboxPath())
	p.must(err)
	p.must(os.WriteFile(filepath.Join(copied, "outbox.db"), content, 0o600))
	folder, err := buffer.Open(copied, buffer.Options{OutboxQuota: 1 << 40, RecentQuota: 1 << 20, Log: slog.New(slog.DiscardHandler)})
	p.must(err)
	defer folder.Close()
	stats, _ := folder.Outbox.Stats()
	p.must(folder.Outbox.ReportLosses(func(_ buffer.Stamp, loss buffer.Loss) []byte { return wire.Encode(loss) }).Wait())
	for tier := buffer.ReviewFrames; tier <= buffer.Losses; tier++ {
		p.must(folder.Outbox.Scan(tier, 0, func(r buffer.Record) bool {
			s.endangerRange(buffer.Range{r.Seq, r.Seq})
			if tier == buffer.Losses {
				// The station's loss records and the copy's own differ only in the case of their keys.
				if loss := decode[buffer.Loss](p, r.Body); loss.Reason != buffer.Damaged {
					s.endangerRange(loss.Ranges...)
				}
			}
			return true
		}))
	}
	s.excuse(buffer.Damaged)
	return stats.LastSeq
}

func (s *station) endangerRange(ranges ...buffer.Range) {
	s.locked(func() {
		for _, r := range ranges {
			for seq := r[0]; seq <= r[1]; seq++ {
				s.excuses.endangered[seq] = true
			}
		}
	})
}

// forget lets the station go back behind the policy that it had confirmed.
func (s *station) forget() { s.locked(func() { s.inForce, s.amnesias = 0, s.amnesias+1 }) }

func (s *station) damageFaults() []fault {
	p := s.plant
	stopped := func(name string, damage func(*rand.Rand)) fault {
		return fault{name, func(d draw) { s.kill(); damage(d.Rand); s.start() }}
	}
	spoilAll := func(random *rand.Rand, patterns ...string) {
		for _, pattern := range patterns {
			paths, err := filepath.Glob(filepath.Join(s.data, pattern))
			p.must(err)
			for _, path := range paths {
				p.spoilFile(path, random)
			}
		}
	}
	return []fault{
		stopped("outbox damaged", func(random *rand.Rand) {
			if s.endanger(); random.IntN(8) == 0 {
				p.must(os.Remove(s.outboxPath()))
			} else {
				p.spoilFile(s.outboxPath(), random)
			}
		}),
		{"outbox damaged in use", func(d draw) {
			s.freeze()
			const beingWritten = 100
			last := s.endanger()
			s.endangerRange(buffer.Range{last, last + beingWritten})
			p.spoilPage(s.outboxPath(), d.Rand)
			s.signal(syscall.SIGCONT)
		}},
		stopped("one copy of each document damaged", func(random *rand.Rand) {
			suffix := [2]string{".json", ".copy.json"}[random.IntN(2)]
			spoilAll(random, "policy"+suffix, "bindings"+suffix, "identity"+suffix)
		}),
		stopped("both copies of a document damaged", func(random *rand.Rand) {
			name := [3]string{"policy", "bindings", "identity"}[random.IntN(3)]
			if spoilAll(random, name+".json", name+".copy.json"); name == "policy" {
				s.forget()
			}
		}),
		stopped("pushed models damaged", func(random *rand.Rand) { spoilAll(random, "models/*/*.onnx") }),
		stopped("recent frames and baselines damaged", func(random *rand.Rand) { spoilAll(random, "recent/*", "baselines/*/*.json") }),
	}
}
