package store

import (
	"fmt"
	"os"
	process "os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/internal/rig/servers"
)

// serversVariable holds the ports of PostgreSQL and SeaweedFS.
const serversVariable = "ANDON_TEST_SERVERS"

// TestAllOnServers runs every test of this package again, where opened gives a store on the servers.
func TestAllOnServers(t *testing.T) {
	if os.Getenv(serversVariable) != "" {
		t.Skip("this is that run")
	}
	t.Parallel()
	running := servers.Start(t)
	again := process.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=8m", "-rapid.checks=40", "-rapid.nofailfile")
	again.Env = append(os.Environ(), fmt.Sprint(serversVariable, "=", running.Postgres, " ", running.S3))
	out, err := again.CombinedOutput()
	t.Logf("%s", out)
	require.NoError(t, err)
}

// newPlace skips a test that is only about the servers, in the run without them.
func newPlace(t testing.TB) Servers {
	var running servers.Servers
	if _, err := fmt.Sscan(os.Getenv(serversVariable), &running.Postgres, &running.S3); err != nil {
		t.Skip("TestAllOnServers runs this")
	}
	place := running.NewPlace(t)
	return Servers{place.Database, servers.Password, place.Bucket}
}

func connected(t testing.TB, place Servers) *Store {
	s, err := Connect(t.Context(), place)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}
