-- +goose Up

-- The last real answer of each origin that we asked for robots.txt: a file, a
-- 404 or a 410. Verdicts cannot serve for this, as a refusal on the way to a
-- card leaves none. An origin has no row until its next real answer.
CREATE TABLE robots_files (
    url        text COLLATE "C" PRIMARY KEY,
    status     integer NOT NULL,
    body       bytea, -- null unless the status is 2xx
    fetched_at timestamptz NOT NULL
) WITH (fillfactor = 45);

-- What answered in place of robots.txt, where an earlier file held. The columns
-- of the file, fetched_at among them, then describe that earlier one.
ALTER TABLE verdicts ADD COLUMN stand_in text;
CREATE INDEX ON verdicts (file_url);
