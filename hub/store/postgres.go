package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"andon/hub/bucket"
	"andon/internal/core"
	"andon/internal/loopback"
)

// Servers are where replicas keep their store.
type Servers struct {
	Database string // postgres://USER@HOST[:PORT]/NAME, with any of libpq's parameters
	Password string
	Bucket   bucket.Options
}

// Connect is Open for a store on servers. The database and the bucket must exist.
func Connect(ctx context.Context, servers Servers) (*Store, error) {
	config, err := servers.config()
	if err != nil {
		return nil, err
	}
	files, err := bucket.New(servers.Bucket)
	if err != nil {
		return nil, err
	}
	s := &Store{
		db: pool(config, 8, nil),
		writer: pool(config, 8, map[string]string{
			"synchronous_commit": "on", "default_transaction_isolation": "read committed",
			"idle_in_transaction_session_timeout": frozen.String(),
			// Changes find their rows by key. A plan that scans, made while a table was small, would be kept.
			"plan_cache_mode": "force_generic_plan", "enable_seqscan": "off", "enable_bitmapscan": "off", "enable_hashjoin": "off", "enable_mergejoin": "off",
		}),
		engine:   postgres{pool(config, 8, map[string]string{"idle_session_timeout": frozen.String()}), files},
		pictures: objects{files},
		turns:    newTurns(),
	}
	encoding, err := one[string](ctx, s.db, `SHOW server_encoding`)
	if err == nil && encoding != "UTF8" {
		err = core.Invalidf("its encoding is %s; create one with ENCODING 'UTF8'", encoding)
	} else if err == nil {
		err = s.migrate(ctx, goose.DialectPostgres)
	}
	if err != nil {
		err = fmt.Errorf("opening the database %s on %s: %w", config.Database, config.Host, err)
	} else if err = s.pair(ctx); err == nil {
		return s, nil
	}
	return nil, errors.Join(err, s.Close())
}

// config never repeats the URL in an error, since it may hold a password by mistake.
func (s Servers) config() (*pgx.ConnConfig, error) {
	address, err := url.Parse(s.Database)
	if err != nil || address.Scheme != "postgres" && address.Scheme != "postgresql" || address.Hostname() == "" || len(address.Path) < 2 {
		return nil, core.Invalidf("the database's URL must look like postgres://USER@db.example/NAME")
	}
	query := address.Query()
	if _, has := address.User.Password(); has || query.Has("password") || query.Has("sslpassword") {
		return nil, core.Invalidf("give the database's password in ANDON_DATABASE_PASSWORD, and not in its URL")
	}
	if !query.Has("sslmode") && !loopback.Is(address.Hostname()) {
		query.Set("sslmode", "verify-full") // libpq's default would fall back to no encryption
		address.RawQuery = query.Encode()
	}
	config, err := pgx.ParseConfig(address.String())
	if err != nil {
		return nil, core.Invalidf("the database's URL: %w", err)
	}
	config.Password, config.ConnectTimeout = cmp.Or(s.Password, config.Password), cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "andon-hub")
	config.RuntimeParams["jit"] = "off" // compiling takes longer than any of these queries
	return config, nil
}

func pool(config *pgx.ConnConfig, size int, settings map[string]string) *sqlx.DB {
	config = config.Copy()
	maps.Copy(config.RuntimeParams, settings)
	db := sqlx.NewDb(stdlib.OpenDB(*config), "pgx")
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// frozen is how long a replica may be silent before the server takes its locks away.
const frozen = 10 * time.Second

// postgres uses advisory locks, which need no clock and end with their connection. Their first key
// is 0 for all writes, 1 for a slot, and 2 for a duty.
type postgres struct {
	holds *sqlx.DB
	files *bucket.Bucket
}

func (postgres) slots() uint32 { return 64 }

func (p postgres) close() error {
	p.files.Close()
	return p.holds.Close()
}

func (postgres) lockAll(ctx context.Context, tx *sqlx.Tx) error {
	return run(ctx, tx, `SELECT pg_advisory_xact_lock(0, 0)`)
}

func (postgres) lockSlots(ctx context.Context, tx *sqlx.Tx, slots []int32) error {
	if err := run(ctx, tx, `SELECT pg_advisory_xact_lock_shared(0, 0)`); err != nil || len(slots) == 0 {
		return err
	}
	return run(ctx, tx, `SELECT COUNT(pg_advisory_xact_lock(1, slot)) FROM unnest(CAST(? AS INTEGER[])) AS slot`, slots)
}

func (p postgres) hold(ctx context.Context, duty Duty, shared bool) (context.Context, func(), error) {
	lock := `SELECT pg_advisory_lock(2, $1)`
	if shared {
		lock = `SELECT pg_advisory_lock_shared(2, $1)`
	}
	conn, err := p.holds.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	say := func(query string) error {
		brief, stop := context.WithTimeout(context.Background(), frozen/2)
		defer stop()
		_, err := conn.ExecContext(brief, query)
		return err
	}
	giveBack := func() {
		if say(`SELECT pg_advisory_unlock_all()`) != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // closes it, and that unlocks
		}
		_ = conn.Close()
	}
	if _, err := conn.ExecContext(ctx, lock, int32(duty)); err != nil {
		giveBack()
		return nil, nil, err
	}
	held, lose := context.WithCancelCause(ctx)
	released := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for beats := time.Tick(frozen / 10); ; {
			select {
			case <-released:
				return
			case <-beats:
				if err := say(`SELECT 1`); err != nil {
					lose(fmt.Errorf("the connection to the database was lost: %w", err))
					return
				}
			}
		}
	})
	return held, func() { lose(nil); close(released); beating.Wait(); giveBack() }, nil
}
