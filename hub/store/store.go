// Package store is all that the hub keeps: a SQL database, and files of frames and models. One hub
// keeps them in SQLite and a folder; replicas share PostgreSQL and a bucket.
//
// Its queries are written once, in the SQL that both databases share, with ? for arguments. Only
// sqlite.go, postgres.go, backup.go and move.go know which it is.
package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"andon/internal/watchdog"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is safe for concurrent use, also by several processes.
type Store struct {
	// db is for reading. Changes go through write or writeFor, on writer.
	db, writer *sqlx.DB
	engine     engine
	pictures   shelf
	turns      turns
}

// engine is how a database keeps its writers apart.
type engine interface {
	// lockAll waits until the transaction is the only one that writes.
	lockAll(context.Context, *sqlx.Tx) error
	// lockSlots waits until no other has all, or one of these. They are in ascending order.
	lockSlots(context.Context, *sqlx.Tx, []int32) error
	// slots is the number of sets of stations that can be written at once.
	slots() uint32
	// hold keeps other replicas from a duty, or if shared, from having it alone.
	hold(ctx context.Context, duty Duty, shared bool) (held context.Context, release func(), err error)
	close() error
}

// shelf holds files by name. Names are hex digits and an extension.
type shelf interface {
	// put returns once the files would outlast a power cut.
	put(files map[string][]byte) error
	// get returns ErrNotFound for a file that is not there.
	get(name string) ([]byte, error)
	remove(name string) error
}

func (s *Store) migrate(ctx context.Context, dialect goose.Dialect) error {
	files, _ := fs.Sub(migrations, "migrations")
	provider, err := goose.NewProvider(dialect, s.writer.DB, files)
	if err != nil {
		return err
	}
	ctx, release, err := s.Hold(ctx, migrating)
	if err != nil {
		return err
	}
	defer release()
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
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.writer.Close(), s.engine.close()) }

// write runs change in a transaction, while nothing else writes. When it returns nil, that is on the disk.
func (s *Store) write(ctx context.Context, change func(tx *sqlx.Tx) error) error {
	return s.transact(ctx, s.engine.lockAll, change)
}

// writeFor is write for a change that reads and writes only the rows of some stations. Those of
// other stations may change meanwhile.
func (s *Store) writeFor(ctx context.Context, stations []string, change func(tx *sqlx.Tx) error) error {
	slots := each(stations, s.slotOf)
	slices.Sort(slots)
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		return s.engine.lockSlots(ctx, tx, slices.Compact(slots))
	}, change)
}

func (s *Store) slotOf(station string) int32 {
	return int32(crc32.ChecksumIEEE([]byte(station)) % s.engine.slots())
}

func (s *Store) transact(ctx context.Context, lock func(context.Context, *sqlx.Tx) error, change func(tx *sqlx.Tx) error) error {
	defer watchdog.Watch("writing to the hub's database")()
	tx, err := s.writer.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := lock(ctx, tx); err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}
