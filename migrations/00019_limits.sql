-- What bounds the cost of one publisher.

-- +goose Up

-- Large details, once for all the changes that have them, in parts of 1 MiB so
-- that they can be read a part at a time. Such a change's own details are empty.
CREATE TABLE change_details (
    content_hash text COLLATE "C" NOT NULL,
    part         integer NOT NULL, -- from 0
    body         bytea NOT NULL,
    PRIMARY KEY (content_hash, part)
);
CREATE INDEX changes_sharing_details ON changes (content_hash COLLATE "C") WHERE octet_length(details) = 0;

-- A retraction gives a change details of its own. The shared ones go with the last change that had them.
-- +goose StatementBegin
CREATE FUNCTION delete_unused_details() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM change_details WHERE content_hash = OLD.content_hash COLLATE "C" AND NOT EXISTS (
        SELECT FROM changes WHERE content_hash COLLATE "C" = OLD.content_hash AND octet_length(details) = 0);
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER delete_unused_details AFTER UPDATE OF details ON changes
    FOR EACH ROW WHEN (octet_length(OLD.details) = 0) EXECUTE FUNCTION delete_unused_details();

-- The first release stored details of any size.
-- +goose StatementBegin
DO $$
DECLARE
    large record;
    whole bytea;
BEGIN
    FOR large IN SELECT seq, content_hash FROM changes WHERE octet_length(details) > 1048576 ORDER BY seq LOOP
        IF NOT EXISTS (SELECT FROM change_details WHERE content_hash = large.content_hash) THEN
            -- The || unpacks them once, where each substring would start again.
            SELECT details || ''::bytea INTO whole FROM changes WHERE seq = large.seq;
            FOR n IN 0 .. (octet_length(whole) - 1) / 1048576 LOOP
                INSERT INTO change_details VALUES (large.content_hash, n, substring(whole FROM n * 1048576 + 1 FOR 1048576));
            END LOOP;
        END IF;
        UPDATE changes SET details = '' WHERE seq = large.seq;
    END LOOP;
END
$$;
-- +goose StatementEnd

-- How much of its budget of stored bytes a host had used, and when.
ALTER TABLE hosts ADD COLUMN stored_bytes bigint NOT NULL DEFAULT 0, ADD COLUMN stored_at timestamptz;
-- The schedule leaves the endpoint alone until then, as its host is past that budget.
ALTER TABLE endpoints ADD COLUMN slowed_until timestamptz;
