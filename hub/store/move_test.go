package store

import (
	"log/slog"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/core"
)

// garbling is a bucket that does not give back what it was given.
type garbling struct{ shelf }

func (g garbling) get(name string) ([]byte, error) {
	content, err := g.shelf.get(name)
	return append(content, '!'), err
}

func TestAMoveCopiesAllOrNothing(t *testing.T) {
	t.Parallel()
	ctx, place, quiet := t.Context(), newPlace(t), slog.New(slog.DiscardHandler)
	to := connected(t, place)
	from := must(Open(ctx, t.TempDir()))
	defer from.Close()
	fill(t, from)
	require.NoError(t, from.pictures.remove(must(frameOf(ctx, from.db, Ref{"s", "waiting"})).file()))
	alter := func(statement string) {
		require.NoError(t, to.write(ctx, func(tx *sqlx.Tx) error { return run(ctx, tx, statement) }))
	}

	sound := to.pictures
	to.pictures = garbling{sound}
	_, err := from.MoveTo(ctx, to, quiet)
	require.ErrorContains(t, err, "other bytes")
	to.pictures = sound

	alter(`ALTER TABLE tallies ALTER probability TYPE REAL`) // which rounds
	_, err = from.MoveTo(ctx, to, quiet)
	require.ErrorContains(t, err, "tallies")
	assert.Empty(t, must(to.Accounts(ctx)))
	alter(`ALTER TABLE tallies ALTER probability TYPE DOUBLE PRECISION`)

	again := connected(t, place)
	moved := must(from.MoveTo(ctx, again, quiet))
	assert.Equal(t, Moved{Rows: moved.Rows, Files: 3, Damaged: 1}, moved)
	requireFilled(t, again)
	_, err = from.MoveTo(ctx, again, quiet)
	assert.ErrorIs(t, err, core.ErrInvalid)
}
