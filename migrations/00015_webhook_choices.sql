-- What a webhook chooses to hear, whether it is off, and Slack's pace.

-- +goose Up

ALTER TABLE webhooks
    ADD COLUMN selector  text[],      -- what each of servers was made from; null if unknown, or for all
    ADD COLUMN tools     text[],      -- those whose changes count by severity; null for all
    ADD COLUMN flags     text[],      -- those that count; null for all
    ADD COLUMN off_since timestamptz; -- when its receiver answered 410

-- Whether the webhook's tools and flags have still to be held against the change.
-- That takes its details, which are not read while the log's head is locked.
ALTER TABLE deliveries ADD COLUMN unscreened boolean NOT NULL DEFAULT false;
CREATE INDEX deliveries_unscreened ON deliveries (webhook_id, seq) WHERE unscreened;

-- When a paced URL may next be sent a message, by any webhook of any process.
CREATE TABLE receiver_turns (
    url_hash bytea PRIMARY KEY,
    free_at  timestamptz NOT NULL
);
