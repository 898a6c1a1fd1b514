-- This release reads some hosts that earlier ones could not, and gives one kind
-- of 403 another status. The marks keep both out of the log: see 00020_renames.sql.

-- +goose Up

WITH explained AS (
    -- The detail of the settled status: the endpoint's own, unless a newer status awaits confirmation.
    SELECT id, settled, CASE WHEN status = settled THEN detail ELSE
        (SELECT o.detail FROM observations o WHERE o.endpoint_id = e.id AND o.status = e.settled ORDER BY o.id DESC LIMIT 1) END AS detail
    FROM endpoints e WHERE settled IN ('unreachable', 'robots-unreachable', 'auth-required')
), pairs AS (
    -- A host that demands HTTP/1.1, renegotiates TLS or sleeps may turn out to give any answer.
    -- One that has answered before may rather have been down, and then its return is news.
    SELECT id, settled || '>' || name AS pair FROM explained, unnest('{ok, robots-disallowed, robots-unreachable, auth-required, payment-required,
        rate-limited, blocked, http-error, protocol-error, too-large}'::text[]) name
    WHERE name <> settled AND (settled <> 'auth-required' AND detail ~ 'HTTP/2 exchange|HTTP_1_1_REQUIRED|renegotiation'
        OR settled = 'robots-unreachable' AND detail ~ 'robots\.txt answered 50[234]'
            AND NOT EXISTS (SELECT FROM observations o WHERE o.endpoint_id = explained.id AND o.status NOT IN ('unreachable', 'robots-unreachable')))
    UNION ALL
    SELECT id, 'auth-required>http-error' FROM explained WHERE settled = 'auth-required' AND detail ~ 'HTTP 403'
)
UPDATE endpoints e SET renames = renames || marks.pairs, streak = 0
FROM (SELECT id, array_agg(pair) AS pairs FROM pairs GROUP BY id) marks WHERE marks.id = e.id;
