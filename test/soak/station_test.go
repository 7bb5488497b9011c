package soak

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/rig"
)

// Each station has a rule for each way in which a picture can come.
const (
	benchRule = "bench" // posted to the API
	dropRule  = "drop"  // a file in a folder
	gateRule  = "gate"  // a trigger on the RTSP camera
	beltRule  = "belt"  // each part that the RTSP camera sees
)

var ruleIDs = []string{benchRule, dropRule, gateRule, beltRule}

const stationConfig = `station: %[1]s
listen: %[2]s
data: %[3]s
mqtt: {url: %[4]q, ack_timeout: 1s}
storage: {outbox: %[5]s, recent: 4MB}
cameras:
  - {id: bench, source: api}
  - {id: drop, source: in, pattern: "{part}", delete_after: true}
  - {id: belt, source: "rtsp://%[6]s/stream"}
rules:
  - {id: bench, camera: bench, %[7]s}
  - {id: drop, camera: drop, %[7]s}
  - {id: gate, camera: belt, trigger: external, %[7]s}
  - {id: belt, camera: belt, trigger: part, zone: %[8]s, %[7]s}
`

// A station is a machine with a camera, and what it has told the outside.
type station struct {
	*machine
	api    string
	camera *service
	parts  atomic.Int64
	// onConfirmed is set before the start.
	onConfirmed func(_ wire.Inspection, bytes int)
	swaps       struct{ policies, models atomic.Int64 }

	mu        sync.Mutex
	confirmed map[string]confirmation // by id
	dropped   []string                // the parts whose files were put in the folder
	inForce   int64                   // the last policy that it confirmed, unless its files were damaged since
	amnesias  int                     // how often they were
	darkSince time.Time               // when its camera stopped; zero while that runs
	// darkTriggers were answered while it did not.
	darkTriggers int
	excuses      excuses
}

// A confirmation is a record that the station said was on its disk.
type confirmation struct {
	epoch    string
	seq      uint64
	kind     wire.Kind
	checksum uint32
}

func (p *plant) newStation(name string, own policy, outboxQuota string) *station {
	address, cameraAddress := p.freeAddress(), p.freeAddress()
	s := &station{
		onConfirmed: func(wire.Inspection, int) {},
		machine:     p.newMachine(name), api: "http://" + address, confirmed: map[string]confirmation{}, excuses: excuses{endangered: map[uint64]bool{}},
		camera: p.newService(name+"-camera", "simulate", "--play", p.truth.video, "--rtsp", cameraAddress),
	}
	shared := fmt.Sprintf("model: %q, review_at: %v, reject_at: %v, audit_rate: 0.03", p.first.path, own.ReviewAt, own.RejectAt)
	config := rig.WriteFile(p.t, s.home, "andon.yaml",
		fmt.Sprintf(stationConfig, name, address, s.data, s.link.URL, outboxQuota, cameraAddress, shared, wire.Encode(p.truth.zone)))
	p.must(os.Mkdir(s.incoming(), 0o700))
	s.args, s.health = []string{"run", "--json", "-c", config}, s.api+"/healthz"
	s.output = func(line []byte) {
		var inspection wire.Inspection
		p.must(json.Unmarshal(line, &inspection))
		p.truth.judge(inspection, p.violations)
		s.confirm(inspection.Header, line)
		s.onConfirmed(inspection, len(line))
	}
	return s
}

func (s *station) incoming() string { return filepath.Join(s.home, "in") }

func (s *station) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *station) confirm(header wire.Header, record []byte) {
	s.locked(func() {
		s.confirmed[header.ID] = confirmation{header.Epoch, header.Seq, header.Kind, crc32.ChecksumIEEE(record)}
	})
}

// ask reports whether the station answered with success. A body of nil makes it a GET.
func ask[T any](s *station, path string, body []byte) (answer T, ok bool) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequest(method, s.api+"/api/v1"+path, bytes.NewReader(body))
	s.plant.must(err)
	response, err := client.Do(request)
	if err != nil {
		return answer, false
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return answer, err == nil && json.Unmarshal(content, &answer) == nil && response.StatusCode == http.StatusOK
}

func (s *station) status() (wire.Status, bool) { return ask[wire.Status](s, "/status", nil) }

// inspect asks for a verdict, and holds the answer to the truth and to the policy last confirmed.
func (s *station) inspect(path string, body []byte) wire.Outcome {
	inForce, amnesias := int64(0), 0
	s.locked(func() { inForce, amnesias = s.inForce, s.amnesias })
	outcome, ok := ask[wire.Outcome](s, path, body)
	v := s.plant.violations
	if outcome.Verdict == core.Pass && (!ok || len(outcome.Inspections) != 1 || outcome.Inspections[0].Verdict != core.Pass) {
		v.add(falsePass, "%s answered %s", s.name, wire.Encode(outcome))
	}
	for _, i := range outcome.Inspections {
		s.plant.truth.judge(i, v)
		s.locked(func() {
			if (i.Verdict == core.Pass || i.Verdict == core.Reject) && i.PolicyVersion < inForce && amnesias == s.amnesias {
				v.add(forgottenPolicy, "%s had confirmed version %d: %s", s.name, inForce, wire.Encode(i))
			}
		})
	}
	return outcome
}
