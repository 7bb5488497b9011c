package soak

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A clock is the wall clock as one service sees it. The machine's own is never set.
type clock struct {
	plant *plant
	file  string
}

// giveClock must come before the service starts.
func (m *machine) giveClock() clock {
	p, library := m.plant, filepath.Join(m.plant.folder, "clock.so")
	if _, err := os.Stat(library); err != nil {
		if out, err := exec.Command("cc", "-shared", "-fPIC", "-O1", "-o", library, "testdata/clock.c").CombinedOutput(); err != nil {
			p.must(fmt.Errorf("%w: %s", err, out))
		}
	}
	c := clock{p, filepath.Join(m.home, "clock")}
	c.shift(0)
	m.env = append(m.env, "LD_PRELOAD="+library, "ANDON_SOAK_CLOCK="+c.file)
	return c
}

// shift writes in place, since the service has the file mapped.
func (c clock) shift(by time.Duration) {
	file, err := os.OpenFile(c.file, os.O_CREATE|os.O_WRONLY, 0o600)
	c.plant.must(err)
	defer file.Close()
	c.plant.must(binary.Write(file, binary.NativeEndian, int64(by.Seconds())))
}
