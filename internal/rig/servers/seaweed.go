package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"andon/hub/bucket"
	"andon/internal/rig"
)

// startSeaweed returns the port for S3, and a function that waits until the bucket andon takes objects.
func startSeaweed(t testing.TB) (port int, await func()) {
	folder, port := t.TempDir(), rig.FreePort(t)
	identities := fmt.Sprintf(`{"identities": [{"name": "andon", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, KeyID, Secret)
	args := []string{
		"server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-dir=" + folder,
		"-volume.max=64", "-master.volumeSizeLimitMB=256", "-volume.minFreeSpace=100MiB",
		"-s3", fmt.Sprint("-s3.port=", port), "-s3.port.iceberg=0", "-s3.config=" + rig.WriteFile(t, folder, "s3.json", identities),
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		if part != "s3" {
			args = append(args, fmt.Sprintf("-%s.port=%d", part, rig.FreePort(t)))
		}
		grpc := rig.FreePort(t)
		args = append(args, fmt.Sprintf("-%s.port.grpc=%d", part, grpc))
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, grpc)) }) // no flag moves these
	}
	command := exec.Command(filepath.Join(installed(t), "bin", "weed"), args...)
	command.Dir, command.Env = folder, []string{"HOME=" + folder, "TMPDIR=" + folder}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	process := rig.Start(t, command)
	return port, func() {
		root, err := bucket.New(bucketAt(port, ""))
		require.NoError(t, err)
		defer root.Close()
		rig.Wait(t, "SeaweedFS", func() bool {
			require.False(t, process.Exited(), "SeaweedFS ended")
			_ = root.Put(t.Context(), "andon", nil) // makes the bucket, and fails once that is there
			return root.Put(t.Context(), "andon/ready", []byte("ready")) == nil
		})
	}
}
