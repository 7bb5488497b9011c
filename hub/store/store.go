// Package store is all that the hub keeps: a SQL database and a folder of frames.
//
// Its queries are written once, in the SQL that SQLite and PostgreSQL share, with ? for arguments.
// Only this file and backup.go know which database it is, and only folder.go where pictures lie.
package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/jmoiron/sqlx"
	_ "github.com/mattn/go-sqlite3" // the driver
	"github.com/pressly/goose/v3"

	"andon/internal/core"
	"andon/internal/watchdog"
)

// DatabaseFile is the database's name in the hub's folder.
const DatabaseFile = "hub.db"

//go:embed migrations/*.sql
var migrations embed.FS

// Store is safe for concurrent use, also by several processes.
type Store struct {
	// db is for reading. Changes go through write, on the one connection of writer.
	db, writer *sqlx.DB
	pictures   folder
	// shelving keeps retention from removing a picture between its file and its row being written.
	shelving sync.RWMutex
}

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
	source := (&url.URL{Scheme: "file", Path: path}).String() + "?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=30000&_foreign_keys=on&_cache_size=-32000&_stmt_cache_size=128"
	s := &Store{
		db:       sqlx.MustOpen("sqlite3", source+"&_query_only=true"),
		writer:   sqlx.MustOpen("sqlite3", source+"&_txlock=immediate"),
		pictures: folder(filepath.Join(dir, framesFolder)),
	}
	const readers = 8
	s.writer.SetMaxOpenConns(1)
	s.db.SetMaxOpenConns(readers)
	s.db.SetMaxIdleConns(readers)
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.Close())
	}
	return s, nil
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

func (s *Store) migrate(ctx context.Context) error {
	files, _ := fs.Sub(migrations, "migrations")
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer.DB, files)
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("it has format %d, and this release of Andon knows formats up to %d; run the newer release", current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// Close waits for the queries that are running.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.writer.Close()) }

// write runs change in a transaction. When it returns nil, that is on the disk.
func (s *Store) write(ctx context.Context, change func(tx *sqlx.Tx) error) error {
	defer watchdog.Watch("writing to the hub's database")()
	tx, err := s.writer.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}
