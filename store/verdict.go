package store

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/robots"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// Purpose says why a visit needed a URL.
type Purpose string

// The purposes.
const (
	PurposeEndpoint Purpose = "endpoint" // the listed URL
	PurposeHop      Purpose = "hop"      // a redirect's target, or an SSE message URL
	PurposeCard     Purpose = "card"     // on the way to the card that was found
)

// RobotsFile is one answer to a request for robots.txt.
type RobotsFile struct {
	URL       string
	Status    int    // 0 if there was no answer
	Body      []byte // nil unless Status is 2xx
	FetchedAt time.Time
	// Hash is the SHA-256 of Body; Fingerprint is that of robots.File.
	Hash, Fingerprint [32]byte
}

// Verdict is a decision on one URL, with the file that it came from. Where the
// file could not be had, the URL is refused with no rule.
type Verdict struct {
	robots.Verdict
	Purpose Purpose
	Agent   string
	File    *RobotsFile
	key     []byte
}

// keyed returns verdicts with their keys set, and one verdict for each key.
func keyed(verdicts []Verdict) []Verdict {
	var out []Verdict
	for _, v := range verdicts {
		place := v.URL
		if v.Purpose != PurposeEndpoint {
			place = lastingPart(v.URL)
		}
		// A failing host's errors vary from one fetch to the next; their class does not.
		v.key = identify(string(v.Purpose), place, v.Agent, strconv.FormatBool(v.Allowed), v.Group, v.Rule,
			strconv.Itoa(v.Line), strconv.Itoa(v.File.Status/100), string(v.File.Fingerprint[:]))[:16]
		if !slices.ContainsFunc(out, func(other Verdict) bool { return bytes.Equal(other.key, v.key) }) {
			out = append(out, v)
		}
	}
	return out
}

var versionSegment = regexp.MustCompile(`^[vV]\d{1,3}$`)

// lastingPart returns a URL without its query, and without the path segments
// that may be a session's id, so that one period covers all of them.
func lastingPart(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	segments := strings.Split(u.EscapedPath(), "/")
	for i, s := range segments {
		if len(s) >= 16 || (strings.ContainsAny(s, "0123456789") && !versionSegment.MatchString(s)) {
			segments[i] = "*"
		}
	}
	return originOf(rawURL) + strings.Join(segments, "/")
}

func originOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

func stampVerdicts(verdicts []Verdict) []byte {
	var parts [][]byte
	for _, v := range verdicts {
		parts = append(parts, v.key, v.File.Hash[:])
	}
	return identify(parts...)
}

// maxSplice bounds what is kept of a later copy of a file. Past it, as for an
// HTML page with a nonce at each end, the copy before it stays.
const maxSplice = 4 << 10

// splice describes latest as first with its middle replaced.
func splice(first, latest []byte) (head int, middle []byte, tail int) {
	shorter := min(len(first), len(latest))
	for head < shorter && first[head] == latest[head] {
		head++
	}
	for head+tail < shorter && first[len(first)-1-tail] == latest[len(latest)-1-tail] {
		tail++
	}
	return head, append([]byte{}, latest[head:len(latest)-tail]...), tail
}

// latestFile is the SQL for the latest copy of the robots.txt of verdicts v,
// whose first copy is in blobs b.
const latestFile = `CASE WHEN v.splice IS NULL THEN b.body
	ELSE substr(b.body, 1, v.keep_head) || v.splice || substr(b.body, length(b.body) - v.keep_tail + 1) END`

// openVerdict is a period that the endpoint's last visit was part of.
type openVerdict struct {
	ID   int64
	Key  []byte
	File []byte
}

// keepVerdicts makes verdicts the endpoint's open periods, for its card or for
// the rest. It returns their ids, and whether the stored copies of their files
// are now those just fetched.
func (r *recording) keepVerdicts(ctx context.Context, verdicts []Verdict, card bool) (ids []int64, exact bool, err error) {
	const ofEndpoint = `v.endpoint_id = $1 AND v.open AND (v.purpose = 'card') = $2`
	var open []openVerdict
	if r.state.checkedAt != nil {
		open, err = collect(ctx, r.tx, pgx.RowToStructByPos[openVerdict],
			`SELECT v.id, v.key, b.body FROM verdicts v LEFT JOIN blobs b ON b.hash = v.file WHERE `+ofEndpoint, r.state.id, card)
		if err != nil {
			return nil, false, err
		}
	}
	ids, exact = make([]int64, len(verdicts)), true
	kept := 0
	for i, v := range verdicts {
		at := slices.IndexFunc(open, func(o openVerdict) bool { return bytes.Equal(o.Key, v.key) })
		if at < 0 {
			if ids[i], err = r.openPeriod(ctx, v); err != nil {
				return nil, false, err
			}
			continue
		}
		ids[i], kept = open[at].ID, kept+1
		head, middle, tail := splice(open[at].File, v.File.Body)
		if len(middle) > maxSplice {
			r.verdictKeys, r.verdictFetches, exact = append(r.verdictKeys, v.key), append(r.verdictFetches, nil), false
			continue
		}
		r.extendVerdicts(verdicts[i : i+1])
		if bytes.Equal(open[at].File, v.File.Body) {
			middle = nil
		}
		if _, err = r.tx.Exec(ctx, `UPDATE verdicts SET keep_head = $2, splice = $3, keep_tail = $4
			WHERE id = $1 AND (splice IS NOT NULL OR $3::bytea IS NOT NULL)`, ids[i], head, middle, tail); err != nil {
			return nil, false, err
		}
	}
	if kept < len(open) {
		_, err = r.tx.Exec(ctx, `UPDATE verdicts v SET open = false WHERE `+ofEndpoint+` AND id <> ALL($3)`, r.state.id, card, ids)
	}
	return ids, exact, err
}

func (r *recording) openPeriod(ctx context.Context, v Verdict) (int64, error) {
	file, err := putBlob(ctx, r.tx, v.File.Body)
	if err != nil {
		return 0, err
	}
	return one(ctx, r.tx, pgx.RowTo[int64], `
		INSERT INTO verdicts (endpoint_id, purpose, key, url, agent, allowed, agent_group, rule, line,
			file_url, file_status, file, fetched_at, from_at, until_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $14) RETURNING id`,
		r.state.id, v.Purpose, v.key, storable(v.URL), v.Agent, v.Allowed, storable(v.Group), nullable(storable(v.Rule)), v.Line,
		storable(v.File.URL), v.File.Status, file, v.File.FetchedAt, r.seen.At)
}

// recordVerdicts stores the visit's verdicts, and drafts a robots change if the
// rule that refuses the endpoint is another one, or none.
func (r *recording) recordVerdicts(ctx context.Context) error {
	e, seen := &r.state, r.seen
	if e.sameRead(seen) && bytes.Equal(e.verdictStamp, seen.verdictStamp) {
		r.extendVerdicts(seen.Verdicts)
		return nil
	}
	ids, exact, err := r.keepVerdicts(ctx, seen.Verdicts, false)
	if err != nil {
		return err
	}
	e.verdictID, e.verdictStamp = nil, nil
	if exact {
		e.verdictStamp = seen.verdictStamp
	}
	if len(ids) == 0 {
		return nil
	}
	deciding := seen.deciding()
	e.verdictID = &ids[deciding]

	var before Verdict
	if e.refusalID != nil {
		if err := r.tx.QueryRow(ctx, `SELECT purpose, url, agent_group, rule, line FROM verdicts WHERE id = $1`, e.refusalID).
			Scan(&before.Purpose, &before.URL, &before.Group, &before.Rule, &before.Line); err != nil {
			return err
		}
	}
	now := seen.Verdicts[deciding]
	switch {
	case seen.Status == StatusRobotsDisallowed:
		if e.refusalID == nil || refusal(before) != refusal(now) {
			r.draftRobots(before, now)
		}
		e.refusalID = e.verdictID
	case e.refusalID != nil && seen.lifts(before):
		r.draftRobots(before, seen.Verdicts[0])
		e.refusalID = nil
	}
	return nil
}

// deciding returns the index of the verdict that ended the visit, else of the endpoint's own.
func (s *sighting) deciding() int {
	if s.Status != StatusRobotsDisallowed && s.Status != StatusRobotsUnreachable {
		return 0
	}
	return max(0, slices.IndexFunc(s.Verdicts, func(v Verdict) bool {
		return !v.Allowed && (v.Rule != "") == (s.Status == StatusRobotsDisallowed)
	}))
}

// lifts reports whether the visit shows that an earlier refusal no longer holds.
// A visit that failed before it came to the refused URL shows nothing.
func (s *sighting) lifts(refused Verdict) bool {
	return s.Status == StatusOK || slices.ContainsFunc(s.Verdicts, func(v Verdict) bool {
		return v.Allowed && v.Purpose == refused.Purpose &&
			(v.Purpose == PurposeEndpoint || lastingPart(v.URL) == lastingPart(refused.URL))
	})
}

// refusal identifies a rule: not by its line, which an edit elsewhere moves.
func refusal(v Verdict) string {
	if v.Allowed || v.Rule == "" {
		return ""
	}
	return originOf(storable(v.URL)) + "\n" + storable(v.Group) + "\n" + storable(v.Rule)
}

func (r *recording) draftRobots(before, now Verdict) {
	d := r.change(KindRobots, r.state.judgedAt)
	d.identity = identify(refusal(before), refusal(now))
	detail := toolset.Detail{Path: "/robots", Severity: toolset.Info}
	detail.After, _ = compactJSON(now.Verdict) // strings and numbers always encode
	if before.Rule != "" {
		d.Before = &before.Rule
		detail.Before, _ = compactJSON(before.Verdict)
	}
	what := "the endpoint"
	if now.Purpose == PurposeHop {
		what = "a URL that reading it needs"
	}
	switch {
	case now.Allowed:
		detail.Reason, d.Summary = reasonRobotsAllowed, "robots.txt allows reading it again"
	case before.Rule != "":
		detail.Reason = reasonRobotsRule
		d.Summary = fmt.Sprintf("robots.txt now disallows %s by another rule, on line %d: %s", what, now.Line, now.Rule)
	default:
		detail.Reason = reasonRobotsRefused
		d.Summary = fmt.Sprintf("robots.txt disallows %s, on line %d: %s", what, now.Line, now.Rule)
		if r.state.watched() {
			detail.Flags = []toolset.Flag{toolset.FlagUnwatched}
		}
	}
	if !now.Allowed {
		d.After = new(storable(now.Rule))
	}
	d.add(detail)
}
