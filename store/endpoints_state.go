package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
)

// state is a row of endpoints: what the rules know, and the rows that it points to.
type state struct {
	decide.State
	id, serverID, hostID     int64
	version                  uint32 // the row's xmin, which any update moves
	visited                  bool   // before it was loaded; if not, it has no periods to end
	missing, transport       string
	observationID, verdictID *int64
	listID                   *int64
	refusalID, movedFrom     *int64
	serverInfo               []byte // blob
	classifier               int    // that judged its content
	swept                    int64
	deferred, priority       bool
	requestedAt              *time.Time
}

// column ties SQL over endpoints e to a field of a state.
type column struct {
	sql   string
	field any
}

// fixedColumns are those that no visit changes.
func (e *state) fixedColumns() []column {
	return []column{
		{"e.id", &e.id}, {"e.xmin", &e.version}, {"server_id", &e.serverID}, {"host_id", &e.hostID},
		{"(SELECT name FROM servers WHERE id = e.server_id)", &e.Server},
		{"url", &e.URL}, {"target", &e.Target}, {"missing", &e.missing}, {"transport", &e.transport},
	}
}

// savedColumns are those that saveState writes.
func (e *state) savedColumns() []column {
	return []column{
		{"status", (*string)(&e.Status)}, {"detail", &e.Detail}, {"checked_at", &e.CheckedAt},
		{"observation_id", &e.observationID}, {"verdict_id", &e.verdictID},
		{"last_read_at", &e.LastReadAt}, {"list_id", &e.listID}, {"protocol", &e.Protocol},
		{"server_info", &e.serverInfo}, {"memo", &e.Memo},
		{"classifier", &e.classifier}, {"readings", &e.Documents},
		{"streak", &e.Streak}, {"settled", &e.Settled}, {"settled_at", &e.SettledAt}, {"renames", &e.Renames},
		{"refusal_id", &e.refusalID}, {"judged_at", &e.JudgedAt}, {"moved_from", &e.movedFrom},
		{"read_stamp", &e.ReadStamp}, {"verdict_stamp", &e.VerdictStamp},
		{"swept", &e.swept}, {"deferred", &e.deferred}, {"pace", (*string)(&e.Next.Pace)}, {"due_at", &e.Next.Due},
		{"requested_at", &e.requestedAt}, {"hurried", &e.priority}, {"failures", &e.Failures},
		{"changed_at", &e.ChangedAt}, {"changed_before_at", &e.ChangedBeforeAt},
	}
}

func (e *state) columns() []column { return append(e.fixedColumns(), e.savedColumns()...) }

// joinColumns returns a list for SQL, with an item for each column.
func joinColumns(columns []column, item func(i int, sql string) string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = item(i, c.sql)
	}
	return strings.Join(items, ", ")
}

func appendFields(fields []any, columns []column) []any {
	for _, c := range columns {
		fields = append(fields, c.field)
	}
	return fields
}

// selectStates is a query for scanState.
var selectStates = `SELECT ` + joinColumns(new(state).columns(), func(_ int, sql string) string { return sql }) + ` FROM endpoints e `

func scanState(row pgx.CollectableRow) (e state, err error) {
	err = row.Scan(appendFields(nil, e.columns())...)
	e.visited = e.CheckedAt != nil
	e.Observing, e.HasList, e.Refused = e.observationID != nil, e.listID != nil, e.refusalID != nil
	return e, err
}

// saveState writes the state of a locked endpoint, and extends the periods that its visit saw again.
var saveState = `
	WITH e AS (
		UPDATE endpoints SET ` + joinColumns(new(state).savedColumns(), func(i int, sql string) string { return fmt.Sprintf("%s = $%d", sql, i+8) }) + `
		WHERE id = $1 RETURNING observation_id
	), o AS (
		UPDATE observations SET reads = reads + 1, longest_gap = greatest(longest_gap, $2::timestamptz - until_at), until_at = greatest(until_at, $2)
		WHERE $3 AND id = (SELECT observation_id FROM e)
	)
	UPDATE verdicts SET times = times + 1, until_at = greatest(until_at, $2),
		fetched_at = coalesce(($5::timestamptz[])[array_position($4::bytea[], key)], fetched_at),
		later_urls = CASE WHEN purpose = 'hop' THEN (($6::text[])[array_position($4::bytea[], key)] || later_urls)[1:2] END,
		message = ($7::boolean[])[array_position($4::bytea[], key)]
	WHERE endpoint_id = $1 AND open AND key = ANY($4)`

func (d *decidedVisit) stateArgs() []any {
	e, o := &d.state, d.outcome
	keys, fetches := make([][]byte, len(o.SeenAgain)), make([]*time.Time, len(o.SeenAgain))
	urls, messages := make([]string, len(o.SeenAgain)), make([]bool, len(o.SeenAgain))
	for i, seen := range o.SeenAgain {
		urls[i], messages[i] = storable(seen.URL), seen.Message
		keys[i], fetches[i] = seen.Key, seen.FetchedAt
	}
	return appendFields([]any{e.id, e.CheckedAt, !o.NewObservation, keys, fetches, urls, messages}, e.savedColumns())
}
