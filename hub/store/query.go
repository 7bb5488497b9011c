package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
)

// ErrNotFound means that there is no such thing.
var ErrNotFound = errors.New("not found")

// The helpers below take Store.db or a transaction. T is one column, or a struct whose fields are
// named as the columns are, in lower case or by a db tag.
//
// A query that has begun runs to its end: the driver would spend a goroutine on each row to watch
// the context.

// one returns the first row, or ErrNotFound.
func one[T any](ctx context.Context, db sqlx.ExtContext, query string, args ...any) (row T, err error) {
	if err = sqlx.GetContext(context.WithoutCancel(ctx), db, &row, db.Rebind(query), storable(args)...); errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound
	}
	return row, err
}

// all never returns a nil slice, so that JSON shows an empty list.
func all[T any](ctx context.Context, db sqlx.ExtContext, query string, args ...any) ([]T, error) {
	rows := []T{}
	if err := ctx.Err(); err != nil {
		return rows, err
	}
	err := sqlx.SelectContext(context.WithoutCancel(ctx), db, &rows, db.Rebind(query), storable(args)...)
	return rows, err
}

// exec returns how many rows it changed.
func exec(ctx context.Context, tx *sqlx.Tx, query string, args ...any) (int64, error) {
	result, err := tx.ExecContext(context.WithoutCancel(ctx), tx.Rebind(query), storable(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// run is exec for callers that do not count.
func run(ctx context.Context, tx *sqlx.Tx, query string, args ...any) error {
	_, err := exec(ctx, tx, query, args...)
	return err
}

// bulk runs a statement on many rows, in few round trips, and gathers what it returns. row is the
// text of one, with its marks, and stands in for ROWS. The counts are powers of two, so that few
// statements need be prepared.
func bulk[T any](ctx context.Context, tx *sqlx.Tx, query, row string, rows [][]any) (returned []T, err error) {
	for n := 128; len(rows) > 0 && err == nil; rows = rows[n:] {
		for n > len(rows) {
			n /= 2
		}
		var some []T
		some, err = all[T](ctx, tx, strings.Replace(query, "ROWS", strings.Repeat("("+row+"), ", n-1)+"("+row+")", 1), slices.Concat(rows[:n]...)...)
		returned = append(returned, some...)
	}
	return returned, err
}

// Outside an INSERT, PostgreSQL takes a bare mark in a row for text.
const bigint, boolean = `CAST(? AS BIGINT)`, `CAST(? AS BOOLEAN)`

// runBulk is bulk for a statement that returns nothing.
func runBulk(ctx context.Context, tx *sqlx.Tx, query, row string, rows [][]any) error {
	_, err := bulk[bool](ctx, tx, query, row, rows)
	return err
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// storable replaces what PostgreSQL refuses in text: NUL, with which scanners pad their codes, and
// bytes that are not UTF-8. One such record would otherwise hold up its whole batch for ever.
func storable(args []any) []any {
	for i, arg := range args {
		if text, plain := arg.(string); plain && clean(text) == text {
			continue
		}
		if v := reflect.ValueOf(arg); v.Kind() == reflect.String {
			args[i] = clean(v.String())
		}
	}
	return args
}

func clean(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// indexable cuts text short enough for five such to fit in one entry of a PostgreSQL index.
func indexable(text string) string {
	const most = 400
	text = clean(text)
	return strings.ToValidUTF8(text[:min(len(text), most)], "")
}

// marks is "?, ?, ?".
func marks(n int) string { return strings.Repeat("?, ", n-1) + "?" }

// where gathers conditions that must all hold. Only constants may go into their text.
type where struct {
	conditions []string
	args       []any
}

func (w *where) and(condition string, args ...any) {
	w.conditions, w.args = append(w.conditions, condition), append(w.args, args...)
}

// is adds "column = value" unless the value is empty.
func (w *where) is(column, value string) {
	if value != "" {
		w.and(column+" = ?", value)
	}
}

func (w where) String() string {
	if len(w.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.conditions, " AND ")
}

// Time is stored as Unix milliseconds, and the zero Time as 0.
type Time struct{ time.Time }

// At cuts t to what is stored of it.
func At(t time.Time) Time { return Time{t.UTC().Truncate(time.Millisecond)} }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return int64(0), nil
	}
	return t.UnixMilli(), nil
}

// Scan implements sql.Scanner.
func (t *Time) Scan(stored any) error {
	milliseconds, ok := stored.(int64)
	if !ok && stored != nil {
		return fmt.Errorf("a time is stored as %T", stored)
	}
	if *t = (Time{}); milliseconds != 0 {
		t.Time = time.UnixMilli(milliseconds).UTC()
	}
	return nil
}
