// Package servers runs a real PostgreSQL and a real SeaweedFS on loopback, for the tests of a fleet's hub.
package servers

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"andon/hub/bucket"
)

// The secrets, with characters that a URL or a signature could get wrong.
const (
	Password = "p@ss#/?%41:word"
	KeyID    = "andon-test-key"
	Secret   = "s3cret/with+signs"
)

// Servers are the ports of both.
type Servers struct{ Postgres, S3 int }

// Start starts both, and stops them with the test.
func Start(t testing.TB) Servers {
	t.Helper()
	s3, awaitS3 := startSeaweed(t)
	postgres := StartPostgres(t)
	awaitS3()
	return Servers{postgres.Port, s3}
}

func installed(t testing.TB) string {
	folder := os.Getenv("ANDON_SERVERS")
	require.True(t, filepath.IsAbs(folder), "PostgreSQL and SeaweedFS are not installed: source scripts/env, or run scripts/test")
	return folder
}

// Place is an empty database, and an empty prefix in the bucket.
type Place struct {
	Database string
	Bucket   bucket.Options
}

// NewPlace makes one.
func (s Servers) NewPlace(t testing.TB) Place {
	name := "hub_" + strings.ToLower(rand.Text()[:10])
	conn, err := connect(t.Context(), s.Postgres)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	return Place{databaseURL(s.Postgres, name), bucketAt(s.S3, "/andon/"+name)}
}

// Environment is what tells the andon command of a place.
func (p Place) Environment() []string {
	return []string{
		"ANDON_DATABASE=" + p.Database, "ANDON_DATABASE_PASSWORD=" + Password,
		"ANDON_BUCKET=" + p.Bucket.URL, "ANDON_BUCKET_KEY_ID=" + KeyID, "ANDON_BUCKET_SECRET=" + Secret,
	}
}

func databaseURL(port int, name string) string {
	return fmt.Sprintf("postgres://andon@127.0.0.1:%d/%s", port, name)
}

func bucketAt(port int, path string) bucket.Options {
	return bucket.Options{URL: fmt.Sprint("http://127.0.0.1:", port, path), KeyID: KeyID, Secret: Secret}
}

func connect(ctx context.Context, port int) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(databaseURL(port, "postgres"))
	if err != nil {
		return nil, err
	}
	config.Password = Password
	return pgx.ConnectConfig(ctx, config)
}
