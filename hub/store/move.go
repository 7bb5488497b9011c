package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/errgroup"

	"andon/agent/wire"
	"andon/internal/core"
)

// Moved counts what MoveTo copied.
type Moved struct {
	Rows  int64 `json:"rows"`
	Files int64 `json:"files"`
	// Damaged files were missing from the folder, or did not have their frame's checksum there.
	Damaged int64 `json:"files_damaged"`
}

// MoveTo copies a store in a folder to an empty one on servers, and reads all of it back. The rows
// appear together and last, so a move that fails can be run again.
func (s *Store) MoveTo(ctx context.Context, to *Store, log *slog.Logger) (moved Moved, err error) {
	// This keeps out the commands that may write beside a hub.
	err = s.write(ctx, func(*sqlx.Tx) error {
		tables, err := all[string](ctx, s.db, `SELECT name FROM sqlite_schema
			WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT IN ('goose_db_version', 'pairing') ORDER BY name`)
		if err != nil {
			return err
		}
		if err := requireEmpty(ctx, to.db, tables); err != nil {
			return err
		}
		log.Info("copying the frames and models")
		if moved, err = s.moveFiles(ctx, to.pictures); err != nil {
			return err
		}
		return to.write(ctx, func(tx *sqlx.Tx) error {
			// Without accounts, the only secret is the link that a replica printed for its first engineer.
			err := errors.Join(requireEmpty(ctx, tx, tables), run(ctx, tx, `DELETE FROM secrets`),
				run(ctx, tx, `SET LOCAL idle_in_transaction_session_timeout = 0`), run(ctx, tx, `SET LOCAL enable_seqscan = on`))
			for i := 0; i < len(tables) && err == nil; i++ {
				log.Info("copying a table", "table", tables[i])
				var rows int64
				if rows, err = s.moveTable(ctx, tx, tables[i]); err != nil {
					err = fmt.Errorf("the table %s could not be copied, so none was: %w", tables[i], err)
				}
				moved.Rows += rows
			}
			return err
		})
	})
	return moved, err
}

func requireEmpty(ctx context.Context, db sqlx.ExtContext, tables []string) error {
	for _, table := range tables {
		if used, err := one[bool](ctx, db, `SELECT EXISTS (SELECT 1 FROM `+table+`)`); err != nil {
			return err
		} else if used && table != "secrets" {
			return core.Invalidf("the database holds a hub already (it has %s), and two cannot be merged; name an empty one", table)
		}
	}
	return nil
}

func (s *Store) moveFiles(ctx context.Context, to shelf) (Moved, error) {
	var files, damaged atomic.Int64
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(16)
	move := func(name, sha256 string) {
		copying.Go(func() error {
			content, err := s.pictures.get(name)
			if errors.Is(err, ErrNotFound) {
				damaged.Add(1)
				return nil
			} else if err != nil {
				return err
			}
			if files.Add(1); sha256 != "" && wire.SHA256(content) != sha256 {
				damaged.Add(1)
			}
			if err := to.put(map[string][]byte{name: content}); err != nil {
				return err
			}
			copied, err := to.get(name)
			if err == nil && !bytes.Equal(copied, content) {
				err = fmt.Errorf("the bucket gives back other bytes for %s than it was given", name)
			}
			return err
		})
	}
	models, err := all[core.ModelHash](ctx, s.db, `SELECT model FROM models`)
	for _, model := range models {
		move(bundleFile(model), "")
	}
	for last := (Frame{}); err == nil; {
		var frames []Frame
		frames, err = all[Frame](ctx, s.db, `SELECT * FROM frames WHERE (station, inspection) > (?, ?) ORDER BY station, inspection LIMIT 100`, last.Station, last.Inspection)
		if len(frames) == 0 {
			break
		}
		for _, last = range frames {
			move(last.file(), last.SHA256)
		}
	}
	if failed := copying.Wait(); failed != nil {
		err = failed
	}
	return Moved{Files: files.Load(), Damaged: damaged.Load()}, err
}

func (s *Store) moveTable(ctx context.Context, to *sqlx.Tx, table string) (int64, error) {
	var waiting [][]any
	flush := func() error {
		if len(waiting) == 0 {
			return nil
		}
		defer func() { waiting = nil }()
		return runBulk(ctx, to, `INSERT INTO `+table+` VALUES ROWS`, marks(len(waiting[0])), waiting)
	}
	original, err := digestOf(ctx, s.db, table, func(row []any) error {
		if waiting = append(waiting, row); len(waiting) < 128 {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return 0, err
	}
	copied, err := digestOf(ctx, to, table, func([]any) error { return nil })
	if err != nil {
		return 0, err
	} else if copied != original {
		return 0, fmt.Errorf("its %d rows differ from the %d that were read back", original.rows, copied.rows)
	}
	return original.rows, run(ctx, to, `ANALYZE `+table)
}

// digest is the same for the same rows in any order.
type digest struct {
	rows int64
	sum  [2]uint64
}

func digestOf(ctx context.Context, db sqlx.ExtContext, table string, visit func(row []any) error) (d digest, err error) {
	rows, err := db.QueryxContext(context.WithoutCancel(ctx), `SELECT * FROM `+table)
	if err != nil {
		return d, err
	}
	defer rows.Close()
	for rows.Next() && ctx.Err() == nil {
		row, err := rows.SliceScan()
		if err != nil {
			return d, err
		}
		hash := sha256.Sum256(fmt.Appendf(nil, "%#v", row))
		d = digest{d.rows + 1, [2]uint64{d.sum[0] + binary.BigEndian.Uint64(hash[:]), d.sum[1] + binary.BigEndian.Uint64(hash[8:])}}
		if err := visit(row); err != nil {
			return d, err
		}
	}
	return d, errors.Join(ctx.Err(), rows.Err())
}
