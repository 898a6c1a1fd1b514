-- +goose Up

-- Set while the log's word on an endpoint is that of the first release, which
-- named some answers otherwise. internal/decide/inherited.go has the rule.
ALTER TABLE endpoints ADD COLUMN inherited boolean NOT NULL DEFAULT false;
UPDATE endpoints SET inherited = true WHERE status <> 'ok' AND (settled <> 'ok' OR refusal_id IS NOT NULL);
