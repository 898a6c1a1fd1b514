package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// repeatWindow is how far back the same change counts as a repeat.
const repeatWindow = 7 * 24 * time.Hour

// draft is a change that has no place in the log yet. appendChanges fills in
// Seq, Repeats, Classifier, Details and ContentHash.
type draft struct {
	Change
	details               []toolset.Detail
	serverID              int64
	endpointID            *int64
	identity              []byte // see identify; nil where a change cannot repeat
	beforeList, afterList *int64
}

// judge takes the draft's severity, flags, summary and details from a diff.
func (d *draft) judge(diff toolset.Diff) {
	d.Severity, d.Flags, d.Summary, d.details = diff.Severity, diff.Flags, diff.Summary, diff.Details
}

// add appends a detail, and raises the draft's severity and flags to it.
func (d *draft) add(detail toolset.Detail) {
	if detail.Flags == nil {
		detail.Flags = []toolset.Flag{}
	}
	d.details = append(d.details, detail)
	if d.Severity == "" || detail.Severity.AtLeast(d.Severity) {
		d.Severity = detail.Severity
	}
	for _, flag := range detail.Flags {
		d.flag(flag)
	}
}

func (d *draft) flag(flag toolset.Flag) {
	if !slices.Contains(d.Flags, flag) {
		d.Flags = append(d.Flags, flag)
	}
}

// identify hashes parts so that no two sequences of them give the same bytes.
func identify[T ~string | ~[]byte](parts ...T) []byte {
	h := sha256.New()
	var size [8]byte
	for _, part := range parts {
		binary.BigEndian.PutUint64(size[:], uint64(len(part)))
		h.Write(size[:])
		h.Write([]byte(part))
	}
	return h.Sum(nil)
}

// appendChanges numbers drafts and adds them to the log and its Merkle tree. It
// must be the transaction's last step: it locks the log's head until the
// commit, which is what makes seq gapless and in commit order.
func (s *Store) appendChanges(ctx context.Context, tx pgx.Tx, drafts []*draft) error {
	if len(drafts) == 0 {
		return nil
	}
	for _, d := range drafts {
		if err := d.complete(ctx, tx); err != nil {
			return err
		}
	}

	var (
		seq      int64
		latest   *time.Time
		frontier []byte
	)
	if err := tx.QueryRow(ctx, `SELECT seq, at, frontier FROM log_head FOR UPDATE`).Scan(&seq, &latest, &frontier); err != nil {
		return err
	}
	first, at := seq+1, orZero(latest)
	var statements pgx.Batch
	for _, d := range drafts {
		seq++
		if d.At.After(at) {
			at = d.At
		}
		d.Seq, d.At = seq, at
		var tree []byte
		frontier, tree = growTree(frontier, seq, d.Leaf())
		statements.Queue(`
			INSERT INTO changes (seq, at, previous_at, server_id, endpoint_id, server, endpoint, kind, severity, flags,
				summary, before, after, repeats, classifier, imported, details, content_hash, identity, before_list, after_list, tree)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22)`,
			d.Seq, d.At, d.PreviousAt, d.serverID, d.endpointID, d.Server, d.Endpoint, d.Kind, d.Severity, texts(d.Flags),
			d.Summary, d.Before, d.After, d.Repeats, d.Classifier, d.Imported, []byte(d.Details), d.ContentHash,
			d.identity, d.beforeList, d.afterList, tree)
	}
	statements.Queue(`
		INSERT INTO change_days (day, kind, severity, changes)
		SELECT (at AT TIME ZONE 'UTC')::date, kind, severity, count(*) FROM changes WHERE seq BETWEEN $1 AND $2 GROUP BY 1, 2, 3
		ON CONFLICT (day, kind, severity) DO UPDATE SET changes = change_days.changes + excluded.changes`, first, seq)
	statements.Queue(`UPDATE log_head SET seq = $1, at = $2, frontier = $3`, seq, at, frontier)
	var woken []int64
	queueDeliveries(&statements, first, seq, &woken)
	if err := tx.SendBatch(ctx, &statements).Close(); err != nil {
		return fmt.Errorf("append to the log: %w", err)
	}
	return s.wakeWebhooks(ctx, tx, woken)
}

// complete fills in all of a draft that does not depend on its place in the log.
// A second call does nothing.
func (d *draft) complete(ctx context.Context, tx pgx.Tx) (err error) {
	if d.Details != nil {
		return nil
	}
	d.At, d.Classifier, d.Summary = instant(d.At), toolset.Classifier, plain.Clip(d.Summary, 500)
	if d.PreviousAt != nil {
		d.PreviousAt = new(instant(*d.PreviousAt))
	}
	if d.Flags == nil {
		d.Flags = []toolset.Flag{}
	}
	if d.details == nil {
		d.details = []toolset.Detail{}
	}
	if d.Details, err = compactJSON(d.details); err != nil {
		return fmt.Errorf("encode the details of a %s change: %w", d.Kind, err)
	}
	d.ContentHash = d.HashContent()
	if d.identity == nil {
		return nil
	}
	return tx.QueryRow(ctx, `SELECT (SELECT seq FROM changes
			WHERE endpoint_id = $1 AND at >= $2 AND identity = $3 AND kind = $4 ORDER BY at, seq LIMIT 1)`,
		d.endpointID, d.At.Add(-repeatWindow), d.identity, d.Kind).Scan(&d.Repeats)
}

// growTree adds the leaf of change seq to an RFC 6962 tree, given the roots of
// its complete subtrees. It returns the new roots, and the hashes that the leaf
// completed, from its own upwards: those that tlog.StoredHashes would give.
func growTree(frontier []byte, seq int64, leaf []byte) (grown, completed []byte) {
	hash := tlog.RecordHash(leaf)
	completed = append(completed, hash[:]...)
	for range bits.TrailingZeros64(uint64(seq)) {
		last := len(frontier) - tlog.HashSize
		hash, frontier = tlog.NodeHash(tlog.Hash(frontier[last:]), hash), frontier[:last]
		completed = append(completed, hash[:]...)
	}
	return append(frontier, hash[:]...), completed
}
