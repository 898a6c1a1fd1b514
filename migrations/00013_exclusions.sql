-- +goose Up

-- What no worker may request: the lines of --exclude, in one row. The revision
-- moves with them, and with each edit of the listings that their selectors pick from.
CREATE TABLE exclusions (
    one      boolean PRIMARY KEY DEFAULT true CHECK (one),
    revision bigint NOT NULL DEFAULT 1,
    lines    jsonb NOT NULL DEFAULT '[]'
);
INSERT INTO exclusions DEFAULT VALUES;
