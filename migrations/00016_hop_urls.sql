-- +goose Up

-- What a fix needs to know of a hop, whose URL may differ in each session:
-- the URLs of the period's last two visits after its first, newest first, and
-- whether it is an event stream's message URL (null until a visit says).
ALTER TABLE verdicts ADD COLUMN later_urls text[], ADD COLUMN message boolean;
