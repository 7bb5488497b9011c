package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/rig"
)

func TestTheDemoDecidesAndDeliversWithNothingSetUp(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	command := exec.Command(rig.Binary(), "demo", "--json")
	command.Env = append(command.Environ(), "TMPDIR="+temporary)
	demo := rig.Start(t, command)
	rig.Wait(t, "a pass and a reject", func() bool {
		seen := map[core.Verdict]bool{}
		for _, inspection := range rig.JSONLines[wire.Inspection](t, demo.Stdout()) {
			seen[inspection.Verdict] = true
		}
		return seen[core.Pass] && seen[core.Reject]
	})
	config := regexp.MustCompile(`status -c (\S+)`).FindStringSubmatch(demo.Stderr())[1]
	status := rig.JSONLines[wire.Status](t, rig.Andon(t, "status", "--json", "-c", config).Stdout)[0]
	assert.False(t, status.Link.LastAck.IsZero())

	demo.Signal(syscall.SIGINT)
	assert.Zero(t, demo.Wait())
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}
