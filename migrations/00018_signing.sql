-- +goose Up

-- What tells this installation from any other. There is one row.
CREATE TABLE installation (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    log_key   text,         -- the public key of the log; null until one is made or first seen
    feed_salt text NOT NULL -- goes into the ids of feeds; empty if they were served before it existed
);
INSERT INTO installation (feed_salt)
SELECT CASE WHEN EXISTS (SELECT FROM sweeps) OR EXISTS (SELECT FROM changes) THEN '' ELSE gen_random_uuid()::text END;

-- The newest checkpoint that each witness has cosigned.
CREATE TABLE cosignatures (
    log_key text NOT NULL,
    witness text NOT NULL, -- its public key, which begins with its name
    size    bigint NOT NULL,
    root    bytea NOT NULL,
    line    text NOT NULL, -- as it stands in a signed note
    PRIMARY KEY (log_key, witness)
);

-- The datasets that the site offers. Their files are in folders of these names.
CREATE TABLE datasets (
    name            text PRIMARY KEY,
    written_at      timestamptz NOT NULL,
    size            bigint NOT NULL,      -- of the log
    recorded_until  timestamptz NOT NULL,
    last_retraction bigint NOT NULL,      -- the id of the last one that it obeys
    citation        text NOT NULL
);
