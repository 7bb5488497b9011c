-- +goose Up

CREATE TABLE accounts (
    folded   TEXT PRIMARY KEY, -- the name in lower case
    name     TEXT NOT NULL,
    role     TEXT NOT NULL,
    password TEXT NOT NULL     -- a bcrypt hash, or empty until one is chosen
);

-- Sessions, API tokens, one-time links, join tokens and stations' passwords.
CREATE TABLE secrets (
    hash    TEXT PRIMARY KEY,
    kind    TEXT NOT NULL,
    owner   TEXT NOT NULL,
    note    TEXT NOT NULL,
    maker   TEXT NOT NULL,
    made    BIGINT NOT NULL,
    expires BIGINT NOT NULL, -- 0: never
    revoked BIGINT NOT NULL
);
CREATE INDEX secrets_by_owner ON secrets (kind, owner);
CREATE INDEX secrets_by_expiry ON secrets (expires) WHERE expires > 0;
