-- Standing flags: what the classifier finds in the tools, instructions and card
-- in force. They are derived, so they are no part of the log.

-- +goose Up

-- The version that judged the endpoint's content.
ALTER TABLE endpoints ADD COLUMN classifier integer NOT NULL DEFAULT 0;

-- A row for each endpoint in which something was found.
CREATE TABLE findings (
    endpoint_id bigint PRIMARY KEY REFERENCES endpoints,
    server_id   bigint NOT NULL,
    flags       text[] NOT NULL,
    findings    bytea NOT NULL -- JSON
);
CREATE INDEX ON findings (server_id);
