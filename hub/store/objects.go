package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/errgroup"

	"andon/hub/bucket"
	"andon/internal/core"
)

// objects is the shelf that replicas share.
type objects struct{ bucket *bucket.Bucket }

// patient allows for the bytes at one megabyte a second.
func patient(bytes int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), 30*time.Second+time.Duration(bytes)*time.Microsecond)
}

// objectName spreads the objects as a folder does, for servers that keep them in one.
func objectName(name string) string { return name[:2] + "/" + name }

func (o objects) put(files map[string][]byte) error {
	writing, failed := errgroup.WithContext(context.Background())
	writing.SetLimit(16)
	for name, content := range files {
		writing.Go(func() error {
			if failed.Err() != nil {
				return nil // so that a silent server costs one timeout, and not one for each file
			}
			ctx, stop := patient(len(content))
			defer stop()
			return o.bucket.Put(ctx, objectName(name), content)
		})
	}
	return writing.Wait()
}

func (o objects) get(name string) ([]byte, error) {
	const largeModel = 100 << 20
	ctx, stop := patient(largeModel)
	defer stop()
	content, err := o.bucket.Get(ctx, objectName(name))
	if errors.Is(err, bucket.ErrNoSuchKey) {
		err = ErrNotFound
	}
	return content, err
}

func (o objects) remove(name string) error {
	ctx, stop := patient(0)
	defer stop()
	return o.bucket.Remove(ctx, objectName(name))
}

const pairingFile = "00-database.txt"

// pair ties a database to one bucket, by a random id in both. A replica that was given another
// bucket would ack frames that no other can find, and two hubs in one would remove each other's.
func (s *Store) pair(ctx context.Context) error {
	_, release, err := s.Hold(ctx, migrating)
	if err != nil {
		return err
	}
	defer release()
	type pairing struct {
		ID     string
		Marked bool
	}
	var ours pairing
	err = s.writeFor(ctx, nil, func(tx *sqlx.Tx) error {
		if ours, err = one[pairing](ctx, tx, `SELECT * FROM pairing`); !errors.Is(err, ErrNotFound) {
			return err
		}
		ours.ID = rand.Text()
		return run(ctx, tx, `INSERT INTO pairing VALUES (?, FALSE)`, ours.ID)
	})
	if err != nil {
		return err
	}
	switch theirs, err := s.pictures.get(pairingFile); {
	case errors.Is(err, ErrNotFound) && ours.Marked:
		return core.Invalidf("this database keeps its frames in another bucket; name that one, or copy all of its objects to this one")
	case errors.Is(err, ErrNotFound):
		if err := s.pictures.put(map[string][]byte{pairingFile: []byte(ours.ID)}); err != nil {
			return err
		}
	case err != nil:
		return err
	case string(theirs) != ours.ID:
		return core.Invalidf("the bucket holds the frames of another database; name that database, or add a new prefix to the bucket's URL")
	}
	_, err = s.alter(ctx, `UPDATE pairing SET marked = TRUE`)
	return err
}
