-- The registry's word on each server, and the history of entries and instructions.

-- +goose Up

ALTER TABLE servers
    ADD COLUMN status text NOT NULL DEFAULT 'active', -- deprecated, deleted, or '' if it left with no word
    -- Null until a pull has had the chance to read it. Learning it then is no change.
    ADD COLUMN status_message text,
    ADD COLUMN status_changed_at timestamptz,
    -- The version that the registry deleted, while nothing newer has taken its place.
    ADD COLUMN deleted_version text,
    ADD COLUMN deleted_message text NOT NULL DEFAULT '',
    ADD COLUMN deleted_at timestamptz;
UPDATE servers SET status = CASE WHEN listed THEN 'deprecated' ELSE '' END WHERE deprecated OR NOT listed;

-- Each period in which a server had one entry, status and reason.
CREATE TABLE entries (
    id                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    server_id         bigint NOT NULL REFERENCES servers,
    version           text NOT NULL,
    status            text, -- this and the next three are null where only the log tells of the period
    status_message    text,
    status_changed_at timestamptz,
    entry             bytea,
    from_at           timestamptz NOT NULL,
    last_seen_at      timestamptz, -- null while it is in force: its source's walked_at tells
    ended_at          timestamptz
);
CREATE INDEX ON entries (server_id, id);

INSERT INTO entries (server_id, version, status, entry, from_at, last_seen_at, ended_at)
SELECT s.id, coalesce(c.after, ''),
    CASE WHEN c.latest AND s.deprecated THEN 'deprecated' WHEN c.latest THEN 'active' END,
    CASE WHEN c.latest THEN s.entry END,
    c.at, CASE WHEN c.ended_at IS NOT NULL THEN greatest(c.at, c.last_seen_at) END, c.ended_at
FROM (
    SELECT server_id, seq, kind, at, after, lead(at) OVER w AS ended_at, lead(previous_at) OVER w AS last_seen_at,
        seq = max(seq) FILTER (WHERE kind <> 'delisted') OVER (PARTITION BY server_id) AS latest
    FROM changes WHERE kind IN ('listed', 'registry', 'delisted') WINDOW w AS (PARTITION BY server_id ORDER BY seq)
) c JOIN servers s ON s.id = c.server_id WHERE c.kind <> 'delisted' ORDER BY c.seq;

-- Each period in which an endpoint gave one text as its instructions. The next migration fills it.
CREATE TABLE instructions (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    endpoint_id  bigint NOT NULL REFERENCES endpoints,
    hash         text NOT NULL, -- as a change spells it
    body         bytea,         -- blob; null once retracted, or if it was not kept
    from_at      timestamptz NOT NULL,
    last_seen_at timestamptz,   -- null while it is in force: the endpoint's last_read_at tells
    ended_at     timestamptz,
    retracted    boolean NOT NULL DEFAULT false
);
CREATE INDEX ON instructions (endpoint_id, id);
