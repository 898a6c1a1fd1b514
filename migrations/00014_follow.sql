-- +goose Up

-- Set while an endpoint is to be visited at once, in a sweep or out of one:
-- it is followed and its time has come, or an extra pull found it new or edited.
ALTER TABLE endpoints ADD COLUMN hurried boolean NOT NULL DEFAULT false;
CREATE INDEX endpoints_hurried ON endpoints (host_id) WHERE hurried;

-- The start of the last pull that came to an end, complete or not.
ALTER TABLE sources ADD COLUMN pulled_at timestamptz;
UPDATE sources SET pulled_at = checkpoint;
