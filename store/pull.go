package store

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/registry"
)

// ImportSource is the location under which dated snapshots are pulled. Their
// changes are marked as imported, and the first registry that is later walked
// in full takes their servers for its own.
const ImportSource = "import"

// A pull that would delist more than a fifth of this many servers, or more,
// looks like a reset of the registry.
const resetFloor = 100

// entryBatch is how many new or changed entries share a transaction.
const entryBatch = 500

// PullOptions are the settings of one pull of all sources.
type PullOptions struct {
	// Locations are the sources, in order of precedence.
	Locations []string
	// AcceptDelisting applies delistings even if they look like a reset.
	AcceptDelisting bool
	Now             func() time.Time
	// Locate returns the URL that is dialled for a remote, and its host name,
	// which is empty if the URL cannot be dialled.
	Locate func(registry.Remote) (target, host string)
}

// PullReport says what the pull of one source did.
type PullReport struct {
	Source   string `json:"source"`
	Full     bool   `json:"full"`
	Entries  int    `json:"entries"`
	Skipped  int    `json:"skipped"`
	Listed   int    `json:"listed"`
	Changed  int    `json:"changed"`
	Delisted int    `json:"delisted"`
	// Withheld counts the delistings that were not applied, because they look like a reset.
	Withheld int `json:"withheld"`
	// Warning says why a pull that did not fail delisted nothing.
	Warning string `json:"warning,omitempty"`
	// Error says why the pull is incomplete.
	Error string `json:"error,omitempty"`
}

// Pull applies the entries of some sources to the record. New and changed
// entries are stored as they come; servers are delisted only by Finish. Only the
// holder of the sweep lock may use one, from one goroutine.
type Pull struct {
	// Sources has one element for each location. Walk them in order.
	Sources []*PullSource

	store    *Store
	options  PullOptions
	servers  map[string]*knownServer
	walkedAt map[int64]*time.Time // by source
	imports  int64                // the id of ImportSource, or 0
}

// knownServer is the little that a pull keeps in memory of every server.
type knownServer struct {
	source   int64
	listedBy int64 // the first source that listed it in this pull
	hash     [16]byte
	listed   bool
	shared   bool
	seen     bool // by its own source, in this pull
	deleted  bool // says its own source
}

// PullSource takes the entries of one source.
type PullSource struct {
	// Checkpoint and WalkedAt are when the last complete pull began, and the
	// last one in full. They are zero if there was none.
	Checkpoint, WalkedAt time.Time

	pull     *Pull
	id       int64
	began    time.Time
	had      int // listed servers before the pull
	analysed int // how many it had listed when statistics were last renewed
	adopts   bool
	complete bool
	pending  []registry.Entry
	shared   []string // names that belong to another source, and were not known to be here too
	report   PullReport
}

// BeginPull starts a pull.
func (s *Store) BeginPull(ctx context.Context, options PullOptions) (*Pull, error) {
	p := &Pull{store: s, options: options, servers: map[string]*knownServer{}, walkedAt: map[int64]*time.Time{}}
	if _, err := s.pool.Exec(ctx, `INSERT INTO sources (location)
		SELECT l FROM unnest($1::text[]) l WHERE l NOT IN (SELECT location FROM sources)`, options.Locations); err != nil {
		return nil, err
	}
	type source struct {
		ID                   int64
		Location             string
		Checkpoint, WalkedAt *time.Time
	}
	sources, err := collect(ctx, s.pool, pgx.RowToStructByPos[source], `SELECT id, location, checkpoint, walked_at FROM sources`)
	if err != nil {
		return nil, err
	}
	p.Sources = make([]*PullSource, len(options.Locations))
	for _, src := range sources {
		p.walkedAt[src.ID] = src.WalkedAt
		if src.Location == ImportSource {
			p.imports = src.ID
		}
		if i := slices.Index(options.Locations, src.Location); i >= 0 {
			p.Sources[i] = &PullSource{
				Checkpoint: orZero(src.Checkpoint), WalkedAt: orZero(src.WalkedAt),
				pull: p, id: src.ID, began: options.Now(), report: PullReport{Source: src.Location},
			}
		}
	}

	var (
		name  string
		hash  []byte
		known knownServer
	)
	rows, _ := s.pool.Query(ctx, `SELECT name, source_id, listed, shared, entry_hash FROM servers`) // the rows carry the error too
	_, err = pgx.ForEachRow(rows, []any{&name, &known.source, &known.listed, &known.shared, &hash}, func() error {
		copy(known.hash[:], hash)
		p.servers[name] = new(known)
		if src := p.source(known.source); src != nil && known.listed {
			src.had++
		}
		return nil
	})
	return p, err
}

// source returns the source with this id if it is part of the pull.
func (p *Pull) source(id int64) *PullSource {
	if i := slices.IndexFunc(p.Sources, func(src *PullSource) bool { return src.id == id }); i >= 0 {
		return p.Sources[i]
	}
	return nil
}

// Add takes one entry. A server belongs to the source that listed it first, for
// as long as that source is pulled and lists it; others' entries for it are ignored.
func (src *PullSource) Add(ctx context.Context, entry registry.Entry) error {
	p := src.pull
	known := p.servers[entry.Name]
	if entry.Status == registry.Deleted {
		if known != nil && (known.source == src.id || known.source == p.imports) {
			known.deleted = true
		}
		return nil
	}
	if known == nil {
		known = &knownServer{}
		p.servers[entry.Name] = known
	}
	if known.listedBy == 0 {
		known.listedBy = src.id
	}
	if known.listed && known.source != src.id {
		if p.source(known.source) != nil {
			if !known.shared {
				known.shared, src.shared = true, append(src.shared, entry.Name)
			}
			return nil
		}
		src.had++
	}
	hash := entryHash(entry)
	same := known.listed && known.source == src.id && bytes.Equal(known.hash[:], hash[:len(known.hash)])
	known.source, known.listed, known.seen, known.deleted = src.id, true, true, false
	if same {
		return nil
	}
	if src.pending = append(src.pending, entry); len(src.pending) < entryBatch {
		return nil
	}
	return src.flush(ctx)
}

func (src *PullSource) flush(ctx context.Context) error {
	entries := src.pending
	src.pending = nil
	if len(entries) == 0 {
		return nil
	}
	if err := src.apply(ctx, entries); err != nil {
		return fmt.Errorf("store the registry's entries: %w", err)
	}
	return nil
}

// End stores the last entries of the source, and notes how its walk ended. full
// says that the walk asked for every entry, not only the updated ones.
func (src *PullSource) End(ctx context.Context, full bool, summary registry.Summary, walkErr error) error {
	src.report.Full, src.report.Entries, src.report.Skipped = full, summary.Entries, len(summary.Skipped)
	if walkErr != nil {
		src.report.Error = storable(walkErr.Error())
	} else if summary.Partial {
		src.report.Warning = "It is only part of a registry (it names a next page, or holds an entry with no usable name), so nothing was delisted."
	}
	if err := src.flush(ctx); err != nil {
		return err
	}
	if len(src.shared) > 0 {
		if _, err := src.pull.store.pool.Exec(ctx, `UPDATE servers SET shared = true WHERE name = ANY($1)`, src.shared); err != nil {
			return err
		}
	}
	src.complete = walkErr == nil && !summary.Partial
	src.adopts = !summary.URLList && !slices.ContainsFunc(src.pull.Sources, func(other *PullSource) bool { return other.adopts })
	return nil
}

// Finish delists what the complete walks show to be gone, moves their
// checkpoints, and reports on each source.
func (p *Pull) Finish(ctx context.Context) ([]PullReport, error) {
	reports := make([]PullReport, len(p.Sources))
	for i, src := range p.Sources {
		if src.complete {
			if err := src.finish(ctx); err != nil {
				return nil, fmt.Errorf("store the registry's delistings: %w", err)
			}
		}
		reports[i] = src.report
	}
	return reports, nil
}

func (src *PullSource) finish(ctx context.Context) error {
	p := src.pull
	var gone []string
	handed := map[int64][]string{}
	// Only a whole walk of another source shows that it does not list a server.
	unsure := slices.ContainsFunc(p.Sources, func(other *PullSource) bool { return other != src && (!other.complete || !other.report.Full) })
	waiting := false
	for name, known := range p.servers {
		adopted := src.adopts && known.source == p.imports && src.id != p.imports
		if !known.listed || (known.source != src.id && !adopted) {
			continue
		}
		if adopted {
			src.had++
		}
		switch {
		case known.seen || (!src.report.Full && !known.deleted):
		case known.listedBy != 0:
			handed[known.listedBy] = append(handed[known.listedBy], name)
		case known.shared && unsure:
			waiting = true
		default:
			gone = append(gone, name)
		}
	}
	if src.had >= resetFloor && len(gone)*5 > src.had && !p.options.AcceptDelisting {
		src.report.Withheld = len(gone)
		src.report.Warning = fmt.Sprintf("It would delist %d of %d servers, which looks like a reset, so nothing was delisted; "+
			"if they have really left, run with --accept-delisting.", len(gone), src.had)
		return nil
	}
	slices.Sort(gone)
	src.report.Delisted = len(gone)
	return p.store.inTx(ctx, func(tx pgx.Tx) error {
		for to, names := range handed {
			if _, err := tx.Exec(ctx, `UPDATE servers SET source_id = $1 WHERE name = ANY($2)`, to, names); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(ctx, `UPDATE sources SET checkpoint = $2, walked_at = CASE WHEN $3 THEN $2 ELSE walked_at END WHERE id = $1`,
			src.id, src.began, src.report.Full && !waiting); err != nil {
			return err
		}
		return src.delist(ctx, tx, gone)
	})
}

// RecordedUntil returns the time of the latest thing in the record, or zero if it is empty.
func (s *Store) RecordedUntil(ctx context.Context) (time.Time, error) {
	latest, err := one(ctx, s.pool, pgx.RowTo[*time.Time], `SELECT greatest((SELECT at FROM log_head),
		(SELECT max(checkpoint) FROM sources), (SELECT max(coalesce(ended_at, started_at)) FROM sweeps))`)
	return orZero(latest), err
}
