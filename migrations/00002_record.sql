-- The record, and the crawler's state. Version 1 is River's schema.
--
-- Text from servers is bytea, because neither text nor jsonb keeps a NUL, a
-- lone surrogate or the spelling of a number. The three tables that each visit
-- updates leave room in their pages and index none of the updated columns, so
-- that Postgres rewrites those rows in place.

-- +goose Up

-- Content by its SHA-256: robots.txt files, cards, instructions, server info.
CREATE TABLE blobs (
    hash bytea PRIMARY KEY,
    body bytea NOT NULL
);

-- Each distinct tool definition, as first served, by its lossless hash.
CREATE TABLE definitions (
    hash bytea PRIMARY KEY,
    raw  bytea NOT NULL
);

-- Each distinct sequence of definitions.
CREATE TABLE lists (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_hash    bytea NOT NULL UNIQUE, -- of the definitions' hashes in served order
    hash          bytea NOT NULL,        -- the same for any order
    definitions   bytea[] NOT NULL,      -- hashes, in served order
    tools         integer NOT NULL,
    digest        text,                  -- null where the digest's specification refuses the list
    extras_digest text
);

-- Where entries come from: a registry's URL, a file's path, or 'import'.
CREATE TABLE sources (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    location   text NOT NULL UNIQUE,
    checkpoint timestamptz, -- start of the last complete pull
    walked_at  timestamptz  -- start of the last complete pull in full
);

CREATE TABLE servers (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name            text COLLATE "C" NOT NULL UNIQUE,
    source_id       bigint NOT NULL REFERENCES sources,
    listed          boolean NOT NULL,
    shared          boolean NOT NULL DEFAULT false, -- another source has listed it too
    title           text NOT NULL,
    description     text NOT NULL,
    version         text NOT NULL,
    deprecated      boolean NOT NULL,
    entry           bytea NOT NULL, -- the registry's server object
    entry_hash      bytea NOT NULL,
    first_listed_at timestamptz NOT NULL,
    changed_at      timestamptz NOT NULL -- when it was last listed, delisted or edited
);

-- The unit of politeness: a host name, whatever the scheme and port. Endpoints
-- that cannot be dialled belong to the host named ''.
CREATE TABLE hosts (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text COLLATE "C" NOT NULL UNIQUE,
    paused_until  timestamptz, -- Retry-After
    next_visit_at timestamptz, -- Crawl-delay
    rechecked_at  timestamptz  -- "check again now"
);

-- A server name and one of its remote URLs, as it stands now.
CREATE TABLE endpoints (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    server_id bigint NOT NULL REFERENCES servers,
    host_id   bigint NOT NULL REFERENCES hosts,
    url       text COLLATE "C" NOT NULL, -- as listed
    target    text COLLATE "C" NOT NULL, -- as dialled
    missing   text NOT NULL,             -- its variables that have no default
    transport text NOT NULL,

    status         text NOT NULL DEFAULT 'pending',
    detail         text NOT NULL,
    checked_at     timestamptz,
    observation_id bigint, -- the open run
    verdict_id     bigint, -- the verdict that decided the last visit

    -- The last good read.
    last_read_at timestamptz,
    list_id      bigint REFERENCES lists,
    protocol     text,
    server_info  bytea, -- blob
    instructions bytea, -- blob
    memo         text NOT NULL DEFAULT '',

    card_id        bigint, -- the card in force
    card_looked_at timestamptz, -- the last search for a card, whatever came of it
    card_known_at  timestamptz, -- the last search that found a card, or that there is none

    -- What the next change is measured against.
    streak       integer NOT NULL DEFAULT 0, -- sightings in a row of status
    settled      text,                       -- the status that the log vouches for
    settled_at   timestamptz,                -- its last sighting
    refusal_id   bigint,                     -- the verdict of the last robots change, while it refuses
    judged_at    timestamptz,                -- the last visit that bore out refusal_id, or its absence
    moved_from   bigint REFERENCES endpoints, -- the server's former URL, until this one is read

    -- Hashes of what the last visit saw, byte for byte. A visit with the same
    -- ones only extends the open rows. Null forces a full comparison.
    read_stamp    bytea,
    verdict_stamp bytea,
    card_stamp    bytea,

    -- The schedule.
    swept             bigint NOT NULL DEFAULT 0, -- the last sweep that visited or deferred it
    deferred          boolean NOT NULL DEFAULT false,
    pace              text NOT NULL DEFAULT 'sweep',
    due_at            timestamptz NOT NULL,
    requested_at      timestamptz, -- "check again now", until it is done
    failures          integer NOT NULL DEFAULT 0,
    changed_at        timestamptz, -- the last two visits that found a real change
    changed_before_at timestamptz
) WITH (fillfactor = 45);
CREATE INDEX ON endpoints (server_id);
CREATE INDEX ON endpoints (host_id);
CREATE INDEX ON endpoints (list_id);
CREATE INDEX ON endpoints (host_id) WHERE requested_at IS NOT NULL;

-- For search: the lower-cased tool names of each endpoint's last good read.
CREATE TABLE tool_names (
    server_id   bigint NOT NULL,
    endpoint_id bigint NOT NULL,
    name        text COLLATE "C" NOT NULL,
    spelling    text COLLATE "C", -- as served, if that is not in lower case
    PRIMARY KEY (server_id, endpoint_id, name)
);
CREATE INDEX tool_names_by_name ON tool_names (name, server_id);

-- Each of those names once, and some that are no longer served.
CREATE TABLE tool_lexicon (name text COLLATE "C" PRIMARY KEY);

-- The periods in which an endpoint stood in its server's entry.
CREATE TABLE listings (
    endpoint_id bigint NOT NULL REFERENCES endpoints,
    transport   text NOT NULL,
    from_at     timestamptz NOT NULL,
    until_at    timestamptz
);
CREATE INDEX ON listings (endpoint_id);

-- Each unbroken run of one status, tool list and protocol.
CREATE TABLE observations (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    endpoint_id bigint NOT NULL REFERENCES endpoints,
    status      text NOT NULL,
    detail      text NOT NULL,
    list_id     bigint REFERENCES lists, -- null unless the status is ok
    protocol    text,
    from_at     timestamptz NOT NULL,
    until_at    timestamptz NOT NULL,
    reads       integer NOT NULL DEFAULT 1,
    longest_gap interval NOT NULL DEFAULT '0',
    retracted   boolean NOT NULL DEFAULT false
) WITH (fillfactor = 45);
CREATE INDEX ON observations (endpoint_id, id);

-- Each period in which a robots.txt with the same rules on the same lines gave
-- the same verdict on a URL that a visit needed. The file is kept as first
-- seen; its latest copy, which may differ in comments, is kept as a splice:
-- the first keep_head bytes of the file, then splice, then its last keep_tail.
CREATE TABLE verdicts (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    endpoint_id bigint NOT NULL REFERENCES endpoints,
    purpose     text NOT NULL,  -- endpoint, hop or card
    key         bytea NOT NULL, -- equal for verdicts of one period
    url         text NOT NULL,
    agent       text NOT NULL,
    allowed     boolean NOT NULL,
    agent_group text NOT NULL,
    rule        text,
    line        integer NOT NULL,
    file_url    text NOT NULL,
    file_status integer NOT NULL, -- HTTP status; 0 where there was no answer
    file        bytea,            -- blob; null unless the status is 2xx
    keep_head   integer,
    splice      bytea,
    keep_tail   integer,
    fetched_at  timestamptz NOT NULL, -- of the latest copy kept
    from_at     timestamptz NOT NULL,
    until_at    timestamptz NOT NULL,
    times       integer NOT NULL DEFAULT 1,
    open        boolean NOT NULL DEFAULT true
) WITH (fillfactor = 40);
CREATE INDEX ON verdicts (endpoint_id, id);

-- Each period in which an endpoint had one card. ended_at is when another, or
-- none, was found in its place.
CREATE TABLE cards (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    endpoint_id bigint NOT NULL REFERENCES endpoints,
    url         text NOT NULL,
    hash        bytea NOT NULL, -- lossless, blind to spacing and member order
    body        bytea,          -- blob; null once retracted
    tools       integer,
    from_at     timestamptz NOT NULL,
    until_at    timestamptz NOT NULL,
    ended_at    timestamptz,
    retracted   boolean NOT NULL DEFAULT false
) WITH (fillfactor = 45);
CREATE INDEX ON cards (endpoint_id, id);

-- Card documents with their validators, for conditional requests. A cache.
CREATE TABLE documents (
    host_id       bigint NOT NULL REFERENCES hosts,
    url           text COLLATE "C" NOT NULL,
    etag          bytea NOT NULL,
    last_modified bytea NOT NULL,
    body          bytea NOT NULL,
    PRIMARY KEY (host_id, url)
);

CREATE TABLE changes (
    seq          bigint PRIMARY KEY,
    at           timestamptz NOT NULL, -- never decreases with seq
    previous_at  timestamptz,
    server_id    bigint NOT NULL,
    endpoint_id  bigint,
    server       text NOT NULL,
    endpoint     text,
    kind         text NOT NULL,
    severity     text NOT NULL,
    flags        text[] NOT NULL,
    summary      text NOT NULL,
    before       text,
    after        text,
    repeats      bigint,
    classifier   integer NOT NULL,
    imported     boolean NOT NULL,
    retracted    boolean NOT NULL DEFAULT false,
    details      bytea NOT NULL, -- compact JSON
    content_hash text NOT NULL,  -- of summary and details; outlives a retraction
    identity     bytea,          -- equal for the same change made again
    before_list  bigint,
    after_list   bigint,
    -- The Merkle tree's hashes that this change completed: its leaf's, then
    -- one for each level above, 32 bytes each.
    tree         bytea NOT NULL
);
CREATE INDEX ON changes (server_id, seq);
CREATE INDEX ON changes (endpoint_id, at) WHERE identity IS NOT NULL;
CREATE INDEX ON changes (at);

-- The one row that a writer locks, last in its transaction, to number changes.
CREATE TABLE log_head (
    one      boolean PRIMARY KEY DEFAULT true CHECK (one),
    seq      bigint NOT NULL,
    at       timestamptz,
    frontier bytea NOT NULL -- roots of the tree's complete subtrees, largest first
);
INSERT INTO log_head (seq, frontier) VALUES (0, '');

-- How many changes each UTC day holds, so that plots need not read the log.
CREATE TABLE change_days (
    day      date NOT NULL,
    kind     text NOT NULL,
    severity text NOT NULL,
    changes  bigint NOT NULL,
    PRIMARY KEY (day, kind, severity)
);

CREATE TABLE sweeps (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    scope      text NOT NULL,
    state      text NOT NULL,
    settings   jsonb NOT NULL,
    started_at timestamptz NOT NULL,
    due_by     timestamptz NOT NULL, -- what is due by then belongs to the sweep
    ended_at   timestamptz,
    pulls      jsonb NOT NULL DEFAULT '[]',
    statuses   jsonb NOT NULL DEFAULT '{}', -- endpoints visited, by status
    deferred   integer NOT NULL DEFAULT 0,
    not_due    integer NOT NULL DEFAULT 0,
    after_seq  bigint NOT NULL, -- the log's length when it began
    changes    bigint NOT NULL DEFAULT 0,
    outage     boolean NOT NULL DEFAULT false,
    problem    text NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX one_open_sweep ON sweeps ((true)) WHERE ended_at IS NULL;
