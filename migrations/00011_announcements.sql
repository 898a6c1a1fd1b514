-- Which repeats were announced, and which tools are gone. Neither is part of the signed record.

-- +goose Up

-- When feeds and webhooks were told of a repeat. Any other change is announced as it is logged.
ALTER TABLE changes ADD COLUMN announced_at timestamptz;
DROP INDEX changes_announced;
CREATE INDEX changes_announced ON changes (server_id, seq) WHERE repeats IS NULL OR announced_at IS NOT NULL;
-- This finds a server's last real change under any amount of noise.
CREATE INDEX changes_real ON changes (server_id, seq) WHERE severity IN ('breaking', 'additive', 'wording', 'info') OR flags <> '{}';

-- A row for each endpoint and kind of change whose last announcement was of a repeat.
CREATE TABLE flips (
    endpoint_id  bigint NOT NULL,
    kind         text NOT NULL,
    announced    bigint NOT NULL, -- its seq
    announced_at timestamptz NOT NULL,
    held         bigint,          -- a later repeat, which left the endpoint elsewhere
    PRIMARY KEY (endpoint_id, kind)
);

-- For search: the names that an endpoint has stopped serving, as in tool_names. The next migration fills it.
CREATE TABLE removed_tools (
    server_id    bigint NOT NULL,
    endpoint_id  bigint NOT NULL,
    name         text COLLATE "C" NOT NULL,
    spelling     text COLLATE "C",
    last_seen_at timestamptz NOT NULL,
    PRIMARY KEY (server_id, endpoint_id, name)
);
CREATE INDEX removed_tools_by_name ON removed_tools (name, server_id);
