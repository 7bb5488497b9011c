-- +goose Up

-- Retrainings, uploads, rollouts and trials, each as the JSON of its owner's type.
CREATE TABLE jobs (
    kind      TEXT NOT NULL,
    id        TEXT NOT NULL,
    time      BIGINT NOT NULL,
    body      TEXT NOT NULL,
    beat      BIGINT NOT NULL DEFAULT 0, -- when the replica that works on it last said so, or 0
    stage     TEXT NOT NULL DEFAULT '',
    done      BIGINT NOT NULL DEFAULT 0,
    total     BIGINT NOT NULL DEFAULT 0,
    cancelled BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (kind, id)
);

-- The models whose bundles lie among the pictures.
CREATE TABLE models (
    model TEXT PRIMARY KEY
);

-- The frames on which each model has been judged.
CREATE TABLE sign_offs (
    station    TEXT NOT NULL,
    inspection TEXT NOT NULL,
    model      TEXT NOT NULL,
    PRIMARY KEY (station, inspection, model)
);

-- Counts of the parts in a trial. Those of a shadow have no lot, verdict or probability.
CREATE TABLE trial_counts (
    trial       TEXT NOT NULL,
    station     TEXT NOT NULL,
    lot         TEXT NOT NULL,
    candidate   BOOLEAN NOT NULL,
    verdict     TEXT NOT NULL,
    probability DOUBLE PRECISION NOT NULL,
    n           BIGINT NOT NULL,
    PRIMARY KEY (trial, station, lot, candidate, verdict, probability)
);

-- The parts whose labels a trial needs: those drawn in an A/B trial, and those that a shadow contests.
CREATE TABLE trial_parts (
    station    TEXT NOT NULL,
    inspection TEXT NOT NULL,
    trial      TEXT NOT NULL,
    candidate  BOOLEAN NOT NULL,
    shadow     TEXT NOT NULL, -- the shadow's verdict, or empty
    PRIMARY KEY (station, inspection)
);
CREATE INDEX trial_parts_by_trial ON trial_parts (trial);
