package store

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

func TestEveryFormatOpensWhole(t *testing.T) {
	t.Parallel()
	write := func(t *testing.T, folder string) {
		s := must(Open(t.Context(), folder))
		fill(t, s)
		require.NoError(t, s.Close())
	}
	rig.Fixtures(t, "hub", fmt.Sprint(len(must(fs.Glob(migrations, "migrations/*")))), write, func(t *testing.T, folder string) {
		s := must(Open(t.Context(), folder))
		defer s.Close()
		requireFilled(t, s)
	})
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a hub? #1 %20")
	s := must(Open(t.Context(), dir))
	require.NoError(t, s.write(t.Context(), func(tx *sqlx.Tx) error {
		return run(t.Context(), tx, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
	}))
	require.NoError(t, s.Close())
	before := must(os.ReadFile(filepath.Join(dir, DatabaseFile)))
	_, err := Open(t.Context(), dir)
	assert.ErrorContains(t, err, "newer release")
	assert.Equal(t, before, must(os.ReadFile(filepath.Join(dir, DatabaseFile))))
}
