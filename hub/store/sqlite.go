package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/jmoiron/sqlx"
	_ "github.com/mattn/go-sqlite3" // the driver
	"github.com/pressly/goose/v3"

	"andon/internal/core"
)

// DatabaseFile is the database's name in the hub's folder.
const DatabaseFile = "hub.db"

// Open creates the folder and the database if need be, and brings an older one up to date.
func Open(ctx context.Context, dir string) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(dir, DatabaseFile))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		err = createPrivate(path)
	}
	if err != nil {
		return nil, core.Invalidf("the hub needs a folder that it can write to: %w", err)
	}
	source := (&url.URL{Scheme: "file", Path: path}).String() + "?_synchronous=FULL&_busy_timeout=30000&_foreign_keys=on&_cache_size=-32000&_stmt_cache_size=128"
	s := &Store{
		db:       sqlx.MustOpen("sqlite3", source+"&_query_only=true"),
		writer:   sqlx.MustOpen("sqlite3", source+"&_txlock=immediate"),
		engine:   sqlite{},
		turns:    newTurns(),
		pictures: folder(filepath.Join(dir, framesFolder)),
	}
	const readers = 8
	s.writer.SetMaxOpenConns(1)
	s.db.SetMaxOpenConns(readers)
	s.db.SetMaxIdleConns(readers)
	if err = s.migrate(ctx, goose.DialectSQLite3); err == nil {
		// The mode is kept in the file, which is left as it is until its format is known.
		_, err = s.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.Close())
	}
	return s, nil
}

// OpenExisting refuses a folder without a hub, in which Open would make an empty one.
func OpenExisting(ctx context.Context, dir string) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, DatabaseFile)); err != nil {
		return nil, core.Invalidf("there is no hub to read in %s; name its folder with --data, as a user who may open it (%w)", dir, err)
	}
	return Open(ctx, dir)
}

// createPrivate comes before SQLite, which would let every user read the file. It leaves alone a
// file that exists: closing that would drop the locks that this process holds on it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// sqlite has one writer at a time by itself, and no replicas.
type sqlite struct{}

func (sqlite) lockAll(context.Context, *sqlx.Tx) error            { return nil }
func (sqlite) lockSlots(context.Context, *sqlx.Tx, []int32) error { return nil }
func (sqlite) slots() uint32                                      { return 1 }
func (sqlite) close() error                                       { return nil }

func (sqlite) hold(ctx context.Context, _ Duty, _ bool) (context.Context, func(), error) {
	return ctx, func() {}, nil
}
