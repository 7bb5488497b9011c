package store

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// Account is a person as package access keeps them.
type Account struct {
	Key      string `db:"folded"`
	Name     string
	Role     string
	Password string // hashed
}

// SecretKind says what a secret opens.
type SecretKind string

// Secret is known by its hash alone.
type Secret struct {
	Hash                   string
	Kind                   SecretKind
	Owner                  string // an account's key, or a station
	Note                   string
	Maker                  string
	Made, Expires, Revoked Time
}

// alter runs one statement on rows that are no station's, and reports whether it changed anything.
func (s *Store) alter(ctx context.Context, query string, args ...any) (changed bool, err error) {
	err = s.writeFor(ctx, nil, func(tx *sqlx.Tx) error {
		rows, err := exec(ctx, tx, query, args...)
		changed = rows > 0
		return err
	})
	return changed, err
}

// Accounts lists all, by name.
func (s *Store) Accounts(ctx context.Context) ([]Account, error) {
	return all[Account](ctx, s.db, `SELECT * FROM accounts ORDER BY folded`)
}

// Account finds one.
func (s *Store) Account(ctx context.Context, key string) (Account, error) {
	return one[Account](ctx, s.db, `SELECT * FROM accounts WHERE folded = ?`, key)
}

// AddAccount returns false if the key is taken.
func (s *Store) AddAccount(ctx context.Context, a Account) (bool, error) {
	return s.alter(ctx, `INSERT INTO accounts VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, a.Key, a.Name, a.Role, a.Password)
}

// SetRole changes an account's role.
func (s *Store) SetRole(ctx context.Context, key, role string) error {
	_, err := s.alter(ctx, `UPDATE accounts SET role = ? WHERE folded = ?`, role, key)
	return err
}

// SetPassword takes the hash.
func (s *Store) SetPassword(ctx context.Context, key, hash string) error {
	_, err := s.alter(ctx, `UPDATE accounts SET password = ? WHERE folded = ?`, hash, key)
	return err
}

// DeleteAccount leaves its secrets to the caller.
func (s *Store) DeleteAccount(ctx context.Context, key string) error {
	_, err := s.alter(ctx, `DELETE FROM accounts WHERE folded = ?`, key)
	return err
}

// Secret finds one, also if it has expired or was revoked.
func (s *Store) Secret(ctx context.Context, hash string) (Secret, error) {
	return one[Secret](ctx, s.db, `SELECT * FROM secrets WHERE hash = ?`, hash)
}

// Secrets lists those of a kind, by owner and age. An empty owner means any.
func (s *Store) Secrets(ctx context.Context, kind SecretKind, owner string) ([]Secret, error) {
	var w where
	w.is("kind", string(kind))
	w.is("owner", owner)
	return all[Secret](ctx, s.db, `SELECT * FROM secrets`+w.String()+` ORDER BY owner, made`, w.args...)
}

// AddSecret also clears away those that had expired when this one was made.
func (s *Store) AddSecret(ctx context.Context, secret Secret) error {
	return s.write(ctx, func(tx *sqlx.Tx) error {
		if err := run(ctx, tx, `DELETE FROM secrets WHERE expires > 0 AND expires < ?`, secret.Made); err != nil {
			return err
		}
		return run(ctx, tx, `INSERT INTO secrets VALUES (`+marks(8)+`)`,
			secret.Hash, secret.Kind, secret.Owner, secret.Note, secret.Maker, secret.Made, secret.Expires, secret.Revoked)
	})
}

// RevokeSecret keeps the row, as a record.
func (s *Store) RevokeSecret(ctx context.Context, hash string, at Time) error {
	_, err := s.alter(ctx, `UPDATE secrets SET revoked = ? WHERE hash = ? AND revoked = 0`, at, hash)
	return err
}

// DeleteSecret returns false if it was gone already.
func (s *Store) DeleteSecret(ctx context.Context, hash string) (bool, error) {
	return s.alter(ctx, `DELETE FROM secrets WHERE hash = ?`, hash)
}

// DeleteSecrets deletes an owner's secrets of one kind, and returns their hashes.
func (s *Store) DeleteSecrets(ctx context.Context, kind SecretKind, owner string) (hashes []string, err error) {
	err = s.write(ctx, func(tx *sqlx.Tx) error {
		hashes, err = all[string](ctx, tx, `DELETE FROM secrets WHERE kind = ? AND owner = ? RETURNING hash`, kind, owner)
		return err
	})
	return hashes, err
}
