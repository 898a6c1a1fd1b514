package store

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
)

// exclusions is the stored list at one revision, with its selectors looked up.
type exclusions struct {
	*record.ExclusionList
	revision int64
	lines    int
	ExclusionReport
}

// ExclusionReport is what whoever runs the monitor should know of the selectors among the exclusions.
type ExclusionReport struct {
	// Unmatched has a sentence for each that picks no server.
	Unmatched []string
	Spared    []record.SparedURL
}

// SetExclusions stores what no worker may request. Those stored before stay too, unless replace is set.
func (s *Store) SetExclusions(ctx context.Context, lines []record.Exclusion, replace bool) error {
	return s.inTx(ctx, func(tx pgx.Tx) error {
		stored, err := one(ctx, tx, pgx.RowTo[[]record.Exclusion], `SELECT lines FROM exclusions FOR UPDATE`)
		if err != nil {
			return err
		}
		all, named := append([]record.Exclusion{}, lines...), map[string]bool{}
		for _, line := range lines {
			named[line.Pattern] = true
		}
		for _, line := range stored {
			if !replace && !named[line.Pattern] {
				all = append(all, line)
			}
		}
		if !slices.Equal(all, stored) {
			_, err = tx.Exec(ctx, `UPDATE exclusions SET lines = $1, revision = revision + 1`, all)
		}
		return err
	})
}

// Excluded reports whether a URL is excluded, and why. It asks nothing of the
// database: it answers by the list that the latest HostWork or Assess found there.
func (s *Store) Excluded(u *url.URL) (reason string, excluded bool) {
	if x := s.exclusions.Load(); x != nil {
		return x.Covers(u)
	}
	return "", false
}

// renewExclusions brings Excluded up to date.
func (s *Store) renewExclusions(ctx context.Context) (*exclusions, error) {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	known := s.exclusions.Load()
	revision, err := one(ctx, s.pool, pgx.RowTo[int64], `SELECT revision FROM exclusions`)
	if err != nil || known != nil && known.revision == revision {
		return known, err
	}
	lines, err := one(ctx, s.pool, pgx.RowTo[[]record.Exclusion], `SELECT lines FROM exclusions`)
	if err != nil {
		return nil, err
	}
	x := &exclusions{ExclusionList: record.NewExclusionList(lines), revision: revision, lines: len(lines)}
	if err := s.lookUpSelectors(ctx, x, lines); err != nil {
		return nil, err
	}
	s.exclusions.Store(x)
	return x, nil
}

// lookUpSelectors adds the URLs that an excluded server lists, or ever did.
func (s *Store) lookUpSelectors(ctx context.Context, x *exclusions, lines []record.Exclusion) error {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line record.Exclusion) bool { return !record.IsSelector(line.Pattern) })
	if len(lines) == 0 {
		return nil
	}
	var selector record.Selector
	for _, line := range lines {
		selector = append(selector, line.Pattern)
	}
	matches, err := s.matchNames(ctx, selector)
	if err != nil {
		return err
	}
	reasons := map[string]string{}
	for i, line := range slices.Backward(lines) { // the first line's reason wins
		picked := decide.Select(selector[i:i+1], matches[i:i+1])
		x.Unmatched = append(picked.Warnings, x.Unmatched...)
		for _, name := range picked.Names {
			reasons[name] = line.Reason
		}
	}
	// All on the same hosts is loaded, since only Go knows which spellings are one URL.
	uses, err := collect(ctx, s.pool, pgx.RowToStructByPos[record.URLUse], `
		WITH near AS (SELECT id, rtrim(name, '.') AS name FROM hosts WHERE rtrim(name, '.') IN (SELECT rtrim(h.name, '.')
			FROM servers s JOIN endpoints e ON e.server_id = s.id JOIN hosts h ON h.id = e.host_id WHERE s.name = ANY($1)))
		SELECT s.name, e.target, true, `+firstListed+`, coalesce((SELECT min(from_at) FROM listings WHERE endpoint_id = e.id), 'epoch')
		FROM endpoints e JOIN servers s ON s.id = e.server_id WHERE e.host_id IN (SELECT id FROM near)
		UNION ALL SELECT s.name, v.url, false, v.from_at, v.from_at
		FROM verdicts v JOIN endpoints e ON e.id = v.endpoint_id JOIN servers s ON s.id = e.server_id
		WHERE v.purpose <> 'endpoint' AND `+looseHost("v.file_url")+` IN (SELECT name FROM near)`, slices.Collect(maps.Keys(reasons)))
	x.Spared = x.AddListed(reasons, uses)
	return err
}

// ApplyExclusions makes due each endpoint whose status does not yet say that it
// is excluded, or still does, however long it was to rest.
func (s *Store) ApplyExclusions(ctx context.Context) (ExclusionReport, error) {
	x, err := s.renewExclusions(ctx)
	if err != nil {
		return ExclusionReport{}, err
	}
	var (
		ids    []int64
		id     int64
		target string
		marked bool
	)
	rows, _ := s.pool.Query(ctx, `SELECT id, target, status = 'excluded' FROM endpoints
		WHERE status = 'excluded' OR ($1 AND status <> ALL($2))`, x.lines > 0, texts(record.NeverExcluded)) // the rows carry the error too
	_, err = pgx.ForEachRow(rows, []any{&id, &target, &marked}, func() error {
		if u, err := url.Parse(target); err == nil {
			if _, excluded := x.Covers(u); excluded != marked {
				ids = append(ids, id)
			}
		}
		return nil
	})
	if err == nil && len(ids) > 0 {
		_, err = s.pool.Exec(ctx, `UPDATE endpoints SET pace = 'sweep', due_at = 'epoch' WHERE id = ANY($1)`, ids)
	}
	return x.ExclusionReport, err
}
