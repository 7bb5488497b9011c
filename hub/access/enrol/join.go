package enrol

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/google/renameio/v2"

	"andon/internal/core"
)

// Joined says what Join did.
type Joined struct {
	Station string   `json:"station"`
	Broker  string   `json:"broker"`
	Files   []string `json:"files"`
}

// Join spends the token, stores the credentials beside the station's config, and names them in it.
// It first tries all that it can without the hub, so that a fault here does not cost the token.
func Join(ctx context.Context, token Token, configPath, station string) (Joined, error) {
	// Paths in the config are relative to the link, if it is one. The edit belongs in the real file.
	folder := filepath.Dir(configPath)
	target, err := filepath.EvalSymlinks(configPath)
	if err != nil {
		return Joined{}, core.Invalid(err)
	}
	config, err := os.ReadFile(target)
	if err != nil {
		return Joined{}, core.Invalid(err)
	}
	like, err := os.Stat(target)
	if err != nil {
		return Joined{}, err
	}
	// Several stations' configs may share a folder.
	passwordFile, caFile := station+".hub-password", station+".hub-ca.crt"
	edit := func(grant Grant) (string, error) {
		settings := []setting{{"url", strconv.Quote(grant.Broker)}, {"username", strconv.Quote(station)}, {"password", "{file: " + passwordFile + "}"}}
		if grant.CA != "" {
			settings = append(settings, setting{"ca", caFile})
		}
		return withConnection(string(config), settings)
	}
	if _, err := edit(Grant{}); err != nil {
		return Joined{}, core.Invalidf("%s: %w", configPath, err)
	}
	for _, dir := range []string{folder, filepath.Dir(target)} {
		const mayWrite = 2
		if err := syscall.Access(dir, mayWrite); err != nil {
			return Joined{}, core.Invalidf("the credentials cannot be stored in %s: %w; run this as the owner of that folder, or with sudo", dir, err)
		}
	}

	grant, err := token.Redeem(ctx, station)
	if err != nil {
		return Joined{}, err
	}
	edited, err := edit(grant)
	joined := Joined{Station: station, Broker: grant.Broker}
	write := func(path, content string, mode os.FileMode) {
		if err == nil && content != "" {
			err, joined.Files = writeLike(like, path, content, mode), append(joined.Files, path)
		}
	}
	// A config that only its group may read belongs to a service, which must read the password too.
	secret := os.FileMode(0o600)
	if like.Mode()&0o044 == 0o040 {
		secret = 0o640
	}
	write(filepath.Join(folder, passwordFile), grant.Password+"\n", secret)
	write(filepath.Join(folder, caFile), grant.CA, 0o644)
	write(target, edited, like.Mode().Perm())
	if err != nil {
		return Joined{}, fmt.Errorf("storing the credentials: %w; mend that, then join again with a new token for %s", err, station)
	}
	return joined, nil
}

// writeLike gives the file the owner of another, so that the station can read what sudo wrote.
func writeLike(like os.FileInfo, path, content string, mode os.FileMode) error {
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(mode), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes what a failure left
	owner := like.Sys().(*syscall.Stat_t)
	if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil && os.Geteuid() == 0 {
		return err
	}
	if _, err := file.WriteString(content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
