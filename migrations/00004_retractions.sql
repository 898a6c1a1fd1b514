-- +goose Up

-- Why and when content was withdrawn from an endpoint's record.
CREATE TABLE retractions (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    endpoint_id bigint NOT NULL REFERENCES endpoints,
    at          timestamptz NOT NULL,
    reason      text NOT NULL,
    since       timestamptz,      -- null for no bound
    until       timestamptz,
    changes     bigint[] NOT NULL -- the seq of each change that became a tombstone
);
CREATE INDEX ON retractions (endpoint_id);

-- Deleting a list checks that no observation refers to it.
CREATE INDEX observations_by_list ON observations (list_id) WHERE list_id IS NOT NULL;
