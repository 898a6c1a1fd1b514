-- Webhooks, and what each has still to be told. Neither is part of the record.

-- +goose Up

CREATE TABLE webhooks (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key        text NOT NULL UNIQUE, -- equal for the same webhook in a later file
    token      uuid NOT NULL DEFAULT gen_random_uuid(), -- with a seq, a message's id
    name       text NOT NULL,        -- safe to log
    url        text NOT NULL,
    secret     bytea,
    format     text NOT NULL,
    site       text NOT NULL,        -- the --public-url of the process that stored it
    servers    text[] NOT NULL,      -- LIKE patterns in lower case
    severities text[] NOT NULL,

    -- Its failures since the last success. A new change clears retry_at, but
    -- not paused_until, which the receiver asked for.
    failures      integer NOT NULL DEFAULT 0,
    failing_since timestamptz,
    problem       text NOT NULL DEFAULT '',
    retry_at      timestamptz,
    paused_until  timestamptz
);

-- A row goes when its receiver has accepted the change, or with its webhook.
CREATE TABLE deliveries (
    webhook_id    bigint NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    seq           bigint NOT NULL,
    failures      integer NOT NULL DEFAULT 0,
    failing_since timestamptz,
    retry_at      timestamptz,
    PRIMARY KEY (webhook_id, seq)
);
