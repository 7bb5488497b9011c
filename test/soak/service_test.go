package soak

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"andon/internal/rig"
)

// A service is a process that is started again and again. All its lives log to one file.
type service struct {
	plant  *plant
	name   string
	binary string
	args   []string
	env    []string
	health string            // a URL that answers once it is up, if it has one
	output func(line []byte) // gets each whole line, also those written just before a kill
	// mayRefuse is set while it has a reason not to start. At any other time, ending by itself is a violation.
	mayRefuse atomic.Bool

	mu   sync.Mutex
	life *life
}

type life struct {
	process *os.Process
	killed  atomic.Bool
	ended   chan struct{}
}

func (p *plant) newService(name string, args ...string) *service {
	s := &service{plant: p, name: name, binary: rig.Binary(), args: args, output: func([]byte) {}}
	p.services = append(p.services, s)
	return s
}

func (s *service) logPath() string { return filepath.Join(s.plant.folder, s.name+".log") }

func (s *service) current() *life {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.life
}

func (l *life) over() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

// launch does not wait for the process to come up, and leaves one that runs alone.
func (s *service) launch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life != nil && !s.life.over() {
		return
	}
	log, err := os.OpenFile(s.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	s.plant.must(err)
	defer log.Close()
	command := exec.Command(s.binary, s.args...)
	command.Env, command.Stderr = append(os.Environ(), s.env...), log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := command.StdoutPipe()
	s.plant.must(err)
	s.plant.must(command.Start())
	l := &life{process: command.Process, ended: make(chan struct{})}
	s.life = l
	go func() {
		defer close(l.ended)
		lines := bufio.NewReader(stdout)
		for line, err := lines.ReadBytes('\n'); err == nil; line, err = lines.ReadBytes('\n') {
			s.output(line[:len(line)-1])
		}
		if err := command.Wait(); !l.killed.Load() && !s.mayRefuse.Load() {
			s.plant.violations.add(crashed, "%s: %v", s.name, err)
		}
	}()
}

// start returns once the process answers, or has ended.
func (s *service) start() {
	s.launch()
	l := s.current()
	s.plant.await(s.name+" to come up", func() bool {
		if s.health == "" || l.over() {
			return true
		}
		response, err := client.Get(s.health)
		return err == nil && response.Body.Close() == nil
	})
}

// signal reaches only a process that has not been waited for, so never a stranger with its id.
func (s *service) signal(signal syscall.Signal) {
	if l := s.current(); l != nil {
		_ = l.process.Signal(signal)
	}
}

func (s *service) end(signal syscall.Signal) {
	if l := s.current(); l != nil {
		l.killed.Store(true)
		s.signal(signal)
		s.plant.await(fmt.Sprint(s.name, " to end on ", signal), l.over)
	}
}

func (s *service) kill() { s.end(syscall.SIGKILL) }

var client = &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 8}}
