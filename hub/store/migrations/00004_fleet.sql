-- +goose Up

-- One row, where the files are in a bucket: the id that marks it as this database's.
CREATE TABLE pairing (
    id     TEXT PRIMARY KEY,
    marked BOOLEAN NOT NULL
);

CREATE INDEX policies_live ON policies (station, version) WHERE state IN ('waiting', 'in_force');

-- Named groups of stations.
CREATE TABLE members (
    name    TEXT NOT NULL,
    station TEXT NOT NULL,
    PRIMARY KEY (name, station)
);

-- What is left of a change that went to a few stations first.
CREATE TABLE remainders (
    change_id TEXT PRIMARY KEY,
    body      TEXT NOT NULL,
    sequel    TEXT NOT NULL -- the change that pushed it, or empty
);
