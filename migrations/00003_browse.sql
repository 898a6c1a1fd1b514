-- Indexes for search, feeds and pages. None is on a column that a visit updates.

-- +goose Up

-- Each severity filter has an index of the changes that pass it, so a page
-- never wades through a flood of lesser ones. A query must spell its condition
-- as it stands here; see passing in the store package.
CREATE INDEX changes_from_breaking ON changes (seq) WHERE severity IN ('breaking') OR flags <> '{}';
CREATE INDEX changes_from_additive ON changes (seq) WHERE severity IN ('breaking', 'additive') OR flags <> '{}';
CREATE INDEX changes_from_wording ON changes (seq) WHERE severity IN ('breaking', 'additive', 'wording') OR flags <> '{}';
CREATE INDEX changes_from_info ON changes (seq) WHERE severity IN ('breaking', 'additive', 'wording', 'info') OR flags <> '{}';
CREATE INDEX changes_by_kind ON changes (kind, seq);
CREATE INDEX changes_retracted ON changes (seq) WHERE retracted;
-- With seq, this finds where a day begins however many changes share an instant.
DROP INDEX changes_at_idx;
CREATE INDEX changes_by_time ON changes (at, seq);
-- These two keep a page quick for a server that flips at every visit.
CREATE INDEX changes_announced ON changes (server_id, seq) WHERE repeats IS NULL;
CREATE INDEX observations_by_time ON observations (endpoint_id, from_at, id);

-- The title is cut so that a row always fits in the index that covers it.
ALTER TABLE servers ADD COLUMN search text NOT NULL
    GENERATED ALWAYS AS (lower(name COLLATE "default") || ' ' || lower(left(title, 250))) STORED;
CREATE INDEX servers_search_by_name ON servers (name) INCLUDE (id, search);
CREATE INDEX servers_in_any_case ON servers (lower(name));

-- Search works without pg_trgm, by reading the three tables whole.
-- +goose StatementBegin
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX servers_search ON servers USING gin (search gin_trgm_ops) WITH (gin_pending_list_limit = 256);
    CREATE INDEX hosts_search ON hosts USING gin (name gin_trgm_ops) WITH (gin_pending_list_limit = 256);
    CREATE INDEX tool_lexicon_search ON tool_lexicon USING gin (name gin_trgm_ops) WITH (gin_pending_list_limit = 256);
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'search will be slower without pg_trgm: %', SQLERRM;
END
$$;
-- +goose StatementEnd
