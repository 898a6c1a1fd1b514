package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/registry"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

func entryHash(entry registry.Entry) []byte {
	return identify(contentHash(entry.Raw), []byte(entry.Status))
}

// storedServer is a row of servers, with its endpoints.
type storedServer struct {
	id, source         int64
	name, version      string
	listed, deprecated bool
	entry, hash        []byte
	changedAt          time.Time
	endpoints          []storedRemote
}

type storedRemote struct {
	ID, Server, Host int64
	URL, HostName    string
	Transport        string
	Listed, Watched  bool
	Last             bool // it was in the entry until the server was delisted
}

// live returns the endpoints that the entry lists, or last listed.
func (s *storedServer) live() []storedRemote {
	return slices.DeleteFunc(slices.Clone(s.endpoints), func(e storedRemote) bool { return !e.Listed && !e.Last })
}

// loadServers returns those of the named servers that exist.
func loadServers(ctx context.Context, tx pgx.Tx, names []string) (map[string]*storedServer, error) {
	servers, err := collect(ctx, tx, func(row pgx.CollectableRow) (*storedServer, error) {
		s := new(storedServer)
		return s, row.Scan(&s.id, &s.source, &s.name, &s.version, &s.listed, &s.deprecated, &s.entry, &s.hash, &s.changedAt)
	}, `SELECT id, source_id, name, version, listed, deprecated, entry, entry_hash, changed_at FROM servers WHERE name = ANY($1)`, names)
	if err != nil {
		return nil, err
	}
	byName, byID := map[string]*storedServer{}, map[int64]*storedServer{}
	var ids []int64
	for _, s := range servers {
		byName[s.name], byID[s.id], ids = s, s, append(ids, s.id)
	}
	remotes, err := collect(ctx, tx, pgx.RowToStructByPos[storedRemote], `
		SELECT id, server_id, host_id, url, (SELECT name FROM hosts WHERE id = host_id), transport,
			status <> 'delisted', settled IS NOT DISTINCT FROM 'ok' AND refusal_id IS NULL,
			EXISTS (SELECT FROM listings JOIN servers s ON s.id = e.server_id WHERE endpoint_id = e.id AND NOT s.listed AND until_at = s.changed_at)
		FROM endpoints e WHERE server_id = ANY($1) ORDER BY id`, ids)
	for _, r := range remotes {
		byID[r.Server].endpoints = append(byID[r.Server].endpoints, r)
	}
	return byName, err
}

// draft starts a change of a server, which is nil if it is new. An incremental
// pull can miss things, so only a walk in full counts as a sighting of the old state.
func (src *PullSource) draft(kind Kind, name string, old *storedServer, at time.Time) *draft {
	d := &draft{Change: Change{
		At: at, PreviousAt: src.pull.walkedAt[src.id], Server: name, Kind: kind, Severity: toolset.Info,
		Imported: src.id == src.pull.imports,
	}}
	if old != nil {
		d.serverID, d.PreviousAt = old.id, &old.changedAt
		if walked := src.pull.walkedAt[old.source]; walked != nil && walked.After(old.changedAt) {
			d.PreviousAt = walked
		}
	}
	return d
}

// apply stores new and changed entries, with their changes, in one transaction.
func (src *PullSource) apply(ctx context.Context, entries []registry.Entry) error {
	at := instant(src.pull.options.Now())
	names := make([]string, len(entries))
	var hosts []string
	for i, entry := range entries {
		names[i] = entry.Name
		for _, remote := range entry.Remotes {
			_, host := src.pull.options.Locate(remote)
			hosts = append(hosts, host)
		}
	}
	var drafts []*draft
	err := src.pull.store.inTx(ctx, func(tx pgx.Tx) error {
		servers, err := loadServers(ctx, tx, names)
		if err != nil {
			return err
		}
		drafts = nil
		var statements pgx.Batch
		statements.Queue(`INSERT INTO hosts (name) SELECT DISTINCT unnest($1::text[]) ORDER BY 1 ON CONFLICT DO NOTHING`, hosts)
		for _, entry := range entries {
			old := servers[entry.Name]
			if old != nil && old.listed && bytes.Equal(old.hash, entryHash(entry)) {
				statements.Queue(`UPDATE servers SET source_id = $2 WHERE id = $1`, old.id, src.id)
				continue
			}
			drafts = append(drafts, src.queueEntry(&statements, entry, old, at))
		}
		if err := tx.SendBatch(ctx, &statements).Close(); err != nil {
			return err
		}
		return src.pull.store.appendChanges(ctx, tx, drafts)
	})
	if err != nil {
		return err
	}
	for _, d := range drafts {
		if d.Kind == KindListed {
			src.report.Listed++
		} else {
			src.report.Changed++
		}
	}
	// Plans that were made for empty tables would make a first pull quadratic.
	if n := src.report.Listed; n >= max(manyRows, 4*src.analysed) {
		src.analysed = n
		_, err = src.pull.store.pool.Exec(ctx, `ANALYZE (SKIP_LOCKED) servers, hosts, endpoints`)
	}
	return err
}

// queueEntry queues the statements that bring a server to entry, and drafts the change.
func (src *PullSource) queueEntry(statements *pgx.Batch, entry registry.Entry, old *storedServer, at time.Time) *draft {
	d := src.draft(KindListed, entry.Name, old, at)
	d.After = nullable(entry.Version)
	statements.Queue(`
		INSERT INTO servers (name, source_id, listed, title, description, version, deprecated, entry, entry_hash, first_listed_at, changed_at)
		VALUES ($1, $2, true, $3, $4, $5, $6, $7, $8, $9, $9)
		ON CONFLICT (name) DO UPDATE SET source_id = $2, listed = true, title = $3, description = $4, version = $5,
			deprecated = $6, entry = $7, entry_hash = $8, changed_at = $9
		RETURNING id`,
		entry.Name, src.id, entry.Title, entry.Description, entry.Version, entry.Status == registry.Deprecated,
		append([]byte{}, entry.Raw...), entryHash(entry), at).QueryRow(func(row pgx.Row) error { return row.Scan(&d.serverID) })

	if old == nil || !old.listed {
		d.Summary = "listed"
		if old != nil {
			d.Summary = "listed again"
		}
		if entry.Version != "" {
			d.Summary += " at version " + entry.Version
		}
		d.Summary += ", with " + plain.Count(len(entry.Remotes), "remote endpoint")
		src.queueRemotes(statements, d, entry, cmp.Or(old, &storedServer{}), at)
		return d
	}
	d.Kind, d.Before = KindRegistry, nullable(old.version)
	news := src.queueRemotes(statements, d, entry, old, at)
	news = append(news, describeEdit(d, old, entry)...)
	if len(news) == 0 {
		news = []string{"its entry was edited"}
	}
	d.Summary = strings.Join(news, "; ")
	return d
}

// queueRemotes queues the statements that bring a server's endpoints to those
// of entry. It adds a detail to d for each one added or dropped, and words them.
func (src *PullSource) queueRemotes(statements *pgx.Batch, d *draft, entry registry.Entry, old *storedServer, at time.Time) (news []string) {
	live := old.live()
	dropped := slices.DeleteFunc(old.live(), func(e storedRemote) bool {
		return slices.ContainsFunc(entry.Remotes, func(r registry.Remote) bool { return r.URL == e.URL })
	})
	moved := len(live) == 1 && len(dropped) == 1 && len(entry.Remotes) == 1
	for _, e := range dropped {
		if !e.Listed {
			continue // it went when the server was delisted
		}
		queueDelisting(statements, e.ID, at)
		d.add(toolset.Detail{Path: "/remotes", Reason: reasonEndpointDropped, Severity: toolset.Breaking, Before: quoted(e.URL)})
		news = append(news, "endpoint dropped: "+e.URL)
	}
	for _, remote := range entry.Remotes {
		target, host := src.pull.options.Locate(remote)
		var known storedRemote
		if i := slices.IndexFunc(old.endpoints, func(e storedRemote) bool { return e.URL == remote.URL }); i >= 0 {
			known = old.endpoints[i]
		}
		queueRemote(statements, entry.Name, remote, target, host, known, at)
		if known.Listed && known.HostName != "" && host != "" && known.HostName != host { // a variable has another default
			d.add(toolset.Detail{
				Path: "/remotes", Reason: reasonEntry, Severity: toolset.Info, Flags: []toolset.Flag{toolset.FlagHostMoved},
				Before: quoted(known.HostName), After: quoted(host),
			})
			news = append(news, fmt.Sprintf("%s now leads to %s", remote.URL, host))
		}
		if known.Listed {
			continue
		}
		detail := toolset.Detail{Path: "/remotes", Reason: reasonEndpointAdded, Severity: toolset.Info, After: quoted(remote.URL)}
		if len(dropped) > 0 && !slices.ContainsFunc(live, func(e storedRemote) bool { return e.HostName == host }) {
			detail.Flags = []toolset.Flag{toolset.FlagHostMoved}
		}
		d.add(detail)
		news = append(news, "endpoint added: "+remote.URL)
	}
	if moved {
		// The new URL takes over what the next changes are measured against. If the
		// former one was never read, that is what it had taken over in its turn.
		statements.Queue(`
			UPDATE endpoints e SET moved_from = nullif(coalesce(f.moved_from, f.id), e.id), settled = f.settled, settled_at = f.settled_at
			FROM endpoints f WHERE f.id = $1 AND e.server_id = f.server_id AND e.url = $2`, dropped[0].ID, entry.Remotes[0].URL)
		news = []string{fmt.Sprintf("its endpoint moved from %s to %s", dropped[0].URL, entry.Remotes[0].URL)}
	}
	return news
}

// queueRemote adds an endpoint, lists a known one again, or updates a listed one.
func queueRemote(statements *pgx.Batch, server string, remote registry.Remote, target, host string, known storedRemote, at time.Time) {
	missing := strings.Join(remote.Missing, ", ")
	if known.ID == 0 {
		statements.Queue(`
			WITH e AS (
				INSERT INTO endpoints (server_id, host_id, url, target, missing, transport, detail, due_at)
				VALUES ((SELECT id FROM servers WHERE name = $1), (SELECT id FROM hosts WHERE name = $2), $3, $4, $5, $6, $7, 'epoch')
				RETURNING id)
			INSERT INTO listings (endpoint_id, transport, from_at) SELECT id, $6, $8 FROM e`,
			server, host, remote.URL, target, missing, remote.Transport, detailPending, at)
		return
	}
	// A publisher who edits an entry may have mended the endpoint, so its rest is over.
	statements.Queue(`
		UPDATE endpoints SET host_id = (SELECT id FROM hosts WHERE name = $2), target = $3, missing = $4, transport = $5,
			detail = CASE status WHEN 'delisted' THEN $6 ELSE detail END,
			status = CASE status WHEN 'delisted' THEN 'pending' ELSE status END,
			pace = 'sweep', due_at = 'epoch'
		WHERE id = $1`, known.ID, host, target, missing, remote.Transport, detailPending)
	if !known.Listed || known.Transport != remote.Transport {
		statements.Queue(endListing, known.ID, at)
		statements.Queue(`INSERT INTO listings (endpoint_id, transport, from_at) VALUES ($1, $2, $3)`, known.ID, remote.Transport, at)
	}
}

const endListing = `UPDATE listings SET until_at = $2 WHERE endpoint_id = $1 AND until_at IS NULL`

// queueDelisting ends an endpoint's listing and its open periods. Its last good read stays.
func queueDelisting(statements *pgx.Batch, endpoint int64, at time.Time) {
	statements.Queue(`
		UPDATE endpoints SET status = 'delisted', detail = $2, observation_id = NULL, streak = 0, failures = 0,
			read_stamp = NULL, verdict_stamp = NULL, card_stamp = NULL, deferred = false, requested_at = NULL
		WHERE id = $1`, endpoint, detailDelisted)
	statements.Queue(`UPDATE verdicts SET open = false WHERE endpoint_id = $1 AND open`, endpoint)
	statements.Queue(endListing, endpoint, at)
}

// describeEdit adds a detail to d for each edit of the entry, and words the main ones.
func describeEdit(d *draft, old *storedServer, entry registry.Entry) (news []string) {
	if old.version != entry.Version {
		news = append(news, fmt.Sprintf("version %s → %s", orNone(old.version), orNone(entry.Version)))
	}
	if deprecated := entry.Status == registry.Deprecated; deprecated != old.deprecated {
		before, words := registry.Active, "deprecated"
		if old.deprecated {
			before, words = registry.Deprecated, "no longer deprecated"
		}
		d.add(toolset.Detail{
			Path: "/status", Reason: reasonEntry, Severity: toolset.Info, Before: quoted(string(before)), After: quoted(string(entry.Status)),
		})
		news = append(news, words)
	}
	d.addUnder("", toolset.CompareJSON(old.entry, entry.Raw), func(detail *toolset.Detail) {
		asFact(detail, reasonEntry)
		// Only these two are shown to a model. Elsewhere a new URL or talk of an API key is routine.
		if detail.Path == "/description" || detail.Path == "/title" {
			news = append(news, detail.Path[1:]+" "+verb(detail.Before, detail.After))
		} else {
			detail.Flags = nil
		}
	})
	return news
}

// delist marks servers as gone from the registry.
func (src *PullSource) delist(ctx context.Context, tx pgx.Tx, names []string) error {
	servers, err := loadServers(ctx, tx, names)
	if err != nil {
		return err
	}
	at := instant(src.pull.options.Now())
	var (
		statements pgx.Batch
		drafts     []*draft
	)
	for _, name := range names {
		old := servers[name]
		statements.Queue(`UPDATE servers SET listed = false, changed_at = $2 WHERE id = $1`, old.id, at)
		d := src.draft(KindDelisted, name, old, at)
		d.Before, d.Summary = nullable(old.version), "no longer in the registry"
		for _, e := range old.live() {
			queueDelisting(&statements, e.ID, at)
			detail := toolset.Detail{Path: "/remotes", Reason: reasonServerDelisted, Severity: toolset.Info, Before: quoted(e.URL)}
			if e.Watched {
				detail.Flags = []toolset.Flag{toolset.FlagUnwatched}
			}
			d.add(detail)
		}
		drafts = append(drafts, d)
	}
	if err := tx.SendBatch(ctx, &statements).Close(); err != nil {
		return err
	}
	return src.pull.store.appendChanges(ctx, tx, drafts)
}
