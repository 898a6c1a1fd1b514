-- +goose Up

-- Where the redirects of an origin's robots.txt ended; null if there were none.
ALTER TABLE robots_files ADD COLUMN served_from text;
CREATE INDEX robots_files_served_from ON robots_files USING hash (served_from) WHERE served_from IS NOT NULL;

-- The endpoints that the last "check again now" put first, in order.
ALTER TABLE hosts ADD COLUMN recheck_first bigint[];

-- For finding the template that a pasted URL fits.
CREATE INDEX endpoints_templated ON endpoints (id) WHERE missing <> '' OR strpos(url, '{') > 0;
