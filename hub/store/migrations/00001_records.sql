-- +goose Up
-- Only what SQLite and PostgreSQL both accept. Times are Unix milliseconds.

-- Every record as it arrived. The key is what makes a duplicate count once.
CREATE TABLE records (
    station  TEXT NOT NULL,
    id       TEXT NOT NULL,
    kind     TEXT NOT NULL,
    time     BIGINT NOT NULL,
    received BIGINT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (station, id)
);
CREATE INDEX records_by_age ON records (received) WHERE kind <> 'label';
CREATE INDEX events_by_station ON records (station, time) WHERE kind <> 'inspection' AND kind <> 'frame' AND kind <> 'label';
CREATE INDEX events_by_kind ON records (kind, time) WHERE kind <> 'inspection' AND kind <> 'frame' AND kind <> 'label';

-- Runs of seqs: those that are held, and those that are held or reported lost.
CREATE TABLE spans (
    station   TEXT NOT NULL,
    epoch     TEXT NOT NULL,
    with_lost BOOLEAN NOT NULL,
    first_seq BIGINT NOT NULL,
    last_seq  BIGINT NOT NULL,
    PRIMARY KEY (station, epoch, with_lost, last_seq)
);

CREATE TABLE inspections (
    station     TEXT NOT NULL,
    id          TEXT NOT NULL,
    time        BIGINT NOT NULL,
    day         BIGINT NOT NULL,
    series      BIGINT NOT NULL, -- a hash of station, rule and model
    camera      TEXT NOT NULL,
    rule        TEXT NOT NULL,
    model       TEXT NOT NULL,
    verdict     TEXT NOT NULL,
    score       DOUBLE PRECISION,
    class       TEXT NOT NULL,
    part        TEXT NOT NULL,
    lot         TEXT NOT NULL,
    sku         TEXT NOT NULL,
    shift       TEXT NOT NULL,
    supplier    TEXT NOT NULL,
    reason      TEXT NOT NULL,
    probability DOUBLE PRECISION NOT NULL,
    partial     BOOLEAN NOT NULL, -- known only from a label
    simulated   BOOLEAN NOT NULL,
    framed      BOOLEAN NOT NULL,
    -- What its labels come to.
    label       TEXT NOT NULL,
    label_class TEXT NOT NULL,
    disputed    BOOLEAN NOT NULL,
    basis       TEXT NOT NULL,
    disposition TEXT NOT NULL,
    seconds     DOUBLE PRECISION NOT NULL,
    paid        DOUBLE PRECISION,
    PRIMARY KEY (station, id)
);
-- It holds what lists filter by, so that only the matches are read.
CREATE INDEX inspections_by_time ON inspections (time, station, rule, verdict, label, framed, disputed, sku, shift);
CREATE INDEX inspections_by_score ON inspections (series, day, score);
CREATE INDEX inspections_by_part ON inspections (part) WHERE part <> '';
CREATE INDEX inspections_by_lot ON inspections (lot, verdict, score) WHERE lot <> '';
CREATE INDEX inspections_labelled ON inspections (series, time, label, basis, verdict, probability, score, class, lot, sku, shift, supplier) WHERE label <> '';
CREATE INDEX inspections_by_label ON inspections (station, rule, label, framed, disputed) WHERE label <> '';
CREATE INDEX inspections_with_frames ON inspections (time) WHERE framed;
CREATE INDEX inspections_known_good ON inspections (station, rule, sku, time) WHERE label = 'good' AND framed AND NOT disputed;
CREATE INDEX inspections_false_alarms ON inspections (time) WHERE verdict = 'reject' AND label = 'good';
CREATE INDEX inspections_disputed ON inspections (time) WHERE disputed;
CREATE INDEX inspections_simulated ON inspections (time) WHERE simulated;

-- Counts of inspections by the hour and by the day, changed in the same transaction as they are.
-- Rows with an empty lot count all lots. They outlive the inspections.
CREATE TABLE tallies (
    lot         TEXT NOT NULL,
    hours       BIGINT NOT NULL,
    start       BIGINT NOT NULL,
    station     TEXT NOT NULL,
    rule        TEXT NOT NULL,
    series      BIGINT NOT NULL,
    sku         TEXT NOT NULL,
    shift       TEXT NOT NULL,
    verdict     TEXT NOT NULL,
    probability DOUBLE PRECISION NOT NULL,
    basis       TEXT NOT NULL,
    label       TEXT NOT NULL,
    framed      BOOLEAN NOT NULL,
    disputed    BOOLEAN NOT NULL,
    n           BIGINT NOT NULL,
    PRIMARY KEY (lot, hours, start, station, rule, series, sku, shift, verdict, probability, basis, label, framed, disputed)
);

-- One picture for an inspection, which may not have arrived yet.
CREATE TABLE frames (
    station    TEXT NOT NULL,
    inspection TEXT NOT NULL,
    sha256     TEXT NOT NULL,
    bytes      BIGINT NOT NULL,
    type       TEXT NOT NULL,
    received   BIGINT NOT NULL,
    PRIMARY KEY (station, inspection)
);
CREATE INDEX frames_by_age ON frames (received);

CREATE TABLE labels (
    station     TEXT NOT NULL,
    id          TEXT NOT NULL,
    inspection  TEXT NOT NULL,
    time        BIGINT NOT NULL,
    turn        BIGINT NOT NULL, -- its place in the order in which the inspection's labels reached the hub
    source      TEXT NOT NULL,
    label       TEXT NOT NULL,
    author      TEXT NOT NULL,
    class       TEXT NOT NULL,
    note        TEXT NOT NULL,
    disposition TEXT NOT NULL,
    seconds     DOUBLE PRECISION NOT NULL,
    paid        DOUBLE PRECISION,
    undone      BOOLEAN NOT NULL,
    PRIMARY KEY (station, inspection, id)
);

-- The names of defects that each rule has met.
CREATE TABLE classes (
    station TEXT NOT NULL,
    rule    TEXT NOT NULL,
    class   TEXT NOT NULL,
    since   BIGINT NOT NULL,
    PRIMARY KEY (station, rule, class)
);

CREATE TABLE queue (
    station    TEXT NOT NULL,
    inspection TEXT NOT NULL,
    rule       TEXT NOT NULL,
    audit      BOOLEAN NOT NULL,
    place      BIGINT NOT NULL,
    holder     TEXT NOT NULL,
    held_until BIGINT NOT NULL,
    PRIMARY KEY (station, inspection)
);
CREATE INDEX queue_in_order ON queue (audit, place, held_until, station, rule);
CREATE INDEX queue_by_rule ON queue (rule, station, audit);
CREATE INDEX queue_held ON queue (holder) WHERE holder <> '';

CREATE TABLE stations (
    station TEXT PRIMARY KEY,
    online  BOOLEAN NOT NULL,
    since   BIGINT NOT NULL, -- when it came online or went offline
    status  TEXT NOT NULL    -- the last full one
);

-- What waits to be sent to a station, or was answered.
CREATE TABLE commands (
    station    TEXT NOT NULL,
    inspection TEXT NOT NULL,
    type       TEXT NOT NULL,
    id         TEXT NOT NULL, -- of the last attempt
    fields     TEXT NOT NULL,
    made       BIGINT NOT NULL,
    due        BIGINT NOT NULL,
    state      TEXT NOT NULL,
    error      TEXT NOT NULL,
    PRIMARY KEY (station, inspection, type)
);
CREATE INDEX commands_due ON commands (station, due) WHERE state = 'waiting';
CREATE INDEX commands_by_id ON commands (id);

CREATE TABLE costs (
    station TEXT NOT NULL,
    rule    TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (station, rule)
);

-- Who changed what, and why.
CREATE TABLE changes (
    id      TEXT PRIMARY KEY,
    time    BIGINT NOT NULL,
    kind    TEXT NOT NULL,
    author  TEXT NOT NULL,
    rule    TEXT NOT NULL,
    summary TEXT NOT NULL,
    reason  TEXT NOT NULL
);
CREATE INDEX changes_by_time ON changes (time);

CREATE TABLE policies (
    station     TEXT NOT NULL,
    sha256      TEXT NOT NULL,
    version     BIGINT NOT NULL,
    change_id   TEXT NOT NULL,
    own         BOOLEAN NOT NULL, -- pushed by the hub, and so the hub's to repeat
    body        TEXT NOT NULL,
    rule_before TEXT NOT NULL,    -- the changed rule's share of the policy before, or empty
    was         TEXT NOT NULL,    -- the same in words
    state       TEXT NOT NULL,
    refusal     TEXT NOT NULL,
    PRIMARY KEY (station, sha256)
);
CREATE INDEX policies_by_change ON policies (change_id);
