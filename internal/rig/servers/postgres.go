package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

// Postgres is a server with its default settings, which asks for Password.
type Postgres struct {
	Port             int
	t                testing.TB
	programs, folder string
	user             *syscall.Credential
	process          *rig.Process
}

// StartPostgres starts one, and stops it with the test.
func StartPostgres(t testing.TB) *Postgres {
	folder, err := os.MkdirTemp("", "andon-postgres") //nolint:usetesting // only its owner can enter a test's own folder
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	p := &Postgres{Port: rig.FreePort(t), t: t, programs: installed(t), folder: folder}
	password := rig.WriteFile(t, folder, "password", Password)
	if os.Geteuid() == 0 { // as which PostgreSQL refuses to run
		const nobody = 65534
		p.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(folder, nobody, nobody))
		require.NoError(t, os.Chown(password, nobody, nobody))
	}
	out, err := p.command("initdb", "--username=andon", "--auth=scram-sha-256", "--pwfile="+password, "--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	require.NoError(t, err, "%s", out)
	p.Start()
	return p
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(p.programs, "bin", program), args...)
	command.Dir, command.Env = p.folder, []string{"PGDATA=" + filepath.Join(p.folder, "data"), "LC_ALL=C"}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: p.user, Pdeathsig: syscall.SIGQUIT}
	return command
}

// Start starts the server again, on the same port and data.
func (p *Postgres) Start() {
	p.process = rig.Start(p.t, p.command("postgres", "-h", "127.0.0.1", "-p", fmt.Sprint(p.Port), "-k", ""))
	p.t.Cleanup(p.Crash) // before the kill, which would leave its shared memory behind
	p.process.AwaitLog("ready to accept connections")
}

// Crash ends the server without a checkpoint, or a goodbye to its clients.
func (p *Postgres) Crash() {
	p.process.Signal(syscall.SIGQUIT)
	p.process.Wait()
}
