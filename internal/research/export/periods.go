package export

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"iter"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

var periodFilters = []string{"since", "until", "at", "server"}

// periodFields puts fields after those that every period has. ended says what ends one.
func periodFields[R any](period func(*R) *store.Period, ended string, fields ...field[R]) []field[R] {
	return slices.Concat(through(period, false,
		column("server", text, func(p *store.Period) string { return p.Server }, serverMeaning),
		column("endpoint", text, func(p *store.Period) string { return p.Endpoint }, endpointMeaning),
		column("from_at", moment, func(p *store.Period) time.Time { return p.From }, "First seen."),
		column("last_seen_at", moment, func(p *store.Period) time.Time { return p.LastSeen }, "Last seen."),
		column("until_at", optional(moment), func(p *store.Period) *time.Time { return p.Until },
			"Replaced by this time: "+ended+" Null while it is in force."),
	), fields)
}

// tool is a definition's period, with the definition made fit for a file.
type tool struct {
	store.ToolPeriod
	name  *string
	json  *[]byte
	exact *string
}

func readTools(snapshot *store.Snapshot, ctx context.Context, sel store.Selection) iter.Seq2[tool, error] { //nolint:revive // the shape of a Snapshot's method expression
	return func(yield func(tool, error) bool) {
		for period, err := range snapshot.ToolPeriods(ctx, sel) {
			if !yield(newTool(period), err) {
				return
			}
		}
	}
}

func newTool(period store.ToolPeriod) tool {
	t := tool{ToolPeriod: period}
	if t.Definition == nil {
		return t
	}
	t.json, t.exact = new(validText(t.Definition)), base64IfInvalid(t.Definition)
	if list, err := toolset.New([]json.RawMessage{t.Definition}); err == nil {
		t.name = record.Nullable(list.Tools[0].Name)
	}
	return t
}

var tools = define(Table{
	Name: "tools", Row: "A tool definition, and a period in which one endpoint served it.", Filters: periodFilters,
}, readTools, false, periodFields(func(t *tool) *store.Period { return &t.Period },
	"the first complete read without this definition, or the endpoint's delisting. A failed read ends nothing.",
	column("name", optional(text), func(t *tool) *string { return t.name }, "The tool's name; null if it has none."),
	column("hash", optional(text), func(t *tool) *string { return t.Hash }, "The definition's identity, which ignores only spacing and member order."),
	column("retracted", boolean, func(t *tool) bool { return t.Retracted },
		"Whether the reads of this period have been withdrawn. One row then stands for all their tools, with no name, hash or definition."),
	column("definition", optional(rawJSON), func(t *tool) *[]byte { return t.json },
		"The definition as it was first served, with every member, escape and number as spelt. JSONL drops the spacing between tokens."),
	column("definition_base64", optional(text), func(t *tool) *string { return t.exact },
		"The exact bytes, only where they are not UTF-8; definition then has U+FFFD in their place."),
)...)

type verdict = store.RobotsPeriod

var verdicts = define(Table{
	Name: "robots", Row: "A period in which robots.txt gave one verdict on a URL that a visit needed, with the file.", Filters: periodFilters,
}, (*store.Snapshot).RobotsPeriods, false, periodFields(func(v *verdict) *store.Period { return &v.Period },
	"the visit that found other rules or no longer needed the URL, or the endpoint's delisting; last_seen_at where that moment is not kept.",
	column("purpose", text, func(v *verdict) string { return string(v.Purpose) },
		"Why the URL was needed: endpoint (the listed URL), hop (a redirect's target or an SSE message URL), or the kind of document that it led to."),
	column("url", text, func(v *verdict) string { return v.URL }, "The URL that was decided."),
	column("agent", text, func(v *verdict) string { return v.Agent }, "The robots.txt token that we obeyed."),
	column("allowed", boolean, func(v *verdict) bool { return v.Allowed }, "The verdict. False with no rule means that robots.txt could not be had."),
	column("group", text, func(v *verdict) string { return v.Group }, groupMeaning),
	column("rule", optional(text), func(v *verdict) *string { return v.Rule }, ruleMeaning),
	column("line", integer, func(v *verdict) int { return v.Line }, lineMeaning),
	column("visits", optional(integer), func(v *verdict) *int { return v.Times }, "How many visits had this verdict."),
	column("file_url", text, func(v *verdict) string { return v.FileURL }, "Where robots.txt was fetched."),
	column("file_status", integer, func(v *verdict) int { return v.FileStatus }, "Its HTTP status; 0 if there was no answer. Where stand_in is set, this and the file are the earlier answer's."),
	column("file", optional(text), func(v *verdict) *string { return fileText(v.File) }, "The file as first seen in the period; null unless the status is 2xx."),
	column("file_base64", optional(text), func(v *verdict) *string { return base64IfInvalid(v.File) },
		"The exact bytes, only where they hold a NUL or are not UTF-8; file then has U+FFFD in their place."),
	column("fetched_at", optional(moment), func(v *verdict) *time.Time { return v.FetchedAt }, "When the latest copy that is kept was fetched."),
	column("latest_file", optional(text), func(v *verdict) *string { return fileText(v.LatestFile) },
		"That copy, only where it differs from file, as by a date in a comment."),
	column("latest_file_base64", optional(text), func(v *verdict) *string { return base64IfInvalid(v.LatestFile) }, "As file_base64, for latest_file."),
	column("stand_in", optional(text), func(v *verdict) *string { return v.StandIn },
		"What answered in place of robots.txt, such as 403 Forbidden, where an earlier file held; else null."),
)...)

type run = store.ObservationPeriod

var observations = define(Table{
	Name: "observations", Row: "An unbroken run of visits to an endpoint with one status, tool list and protocol.", Filters: periodFilters,
}, (*store.Snapshot).ObservationPeriods, false, periodFields(func(o *run) *store.Period { return &o.Period },
	"the first visit of the next run, or the endpoint's delisting.",
	column("status", text, func(o *run) string { return string(o.Status) }, "What the visits came to, as in endpoints."),
	column("detail", text, func(o *run) string { return o.Detail }, "The first visit's status in a sentence."),
	column("tools", optional(integer), func(o *run) *int { return o.Tools }, "How many tools were listed; null unless the status is ok."),
	column("digest", optional(text), func(o *run) *string { return o.Digest }, digestMeaning),
	column("extras_digest", optional(text), func(o *run) *string { return o.ExtrasDigest }, extrasMeaning),
	column("protocol", optional(text), func(o *run) *string { return o.Protocol }, "The MCP version that it spoke."),
	column("reads", optional(integer), func(o *run) *int { return o.Reads }, "How many visits the run holds."),
	column("longest_gap_seconds", optional(number), func(o *run) *float64 { return o.LongestGap },
		"The longest time between two of them: a change that was undone sooner may have been missed."),
	column("retracted", boolean, func(o *run) bool { return o.Retracted }, "Whether its tool list has been withdrawn; tools and the digests are then null."),
)...)

func clean(b []byte) bool { return utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }

// validText returns b with U+FFFD for NULs and for bytes that are not UTF-8.
func validText(b []byte) []byte {
	if clean(b) {
		return b
	}
	return bytes.ReplaceAll(bytes.ToValidUTF8(b, []byte("\uFFFD")), []byte{0}, []byte("\uFFFD"))
}

// base64IfInvalid returns b in base64 if validText would change it, else nil.
func base64IfInvalid(b []byte) *string {
	if clean(b) {
		return nil
	}
	return new(base64.StdEncoding.EncodeToString(b))
}

func fileText(b []byte) *string {
	if b == nil {
		return nil
	}
	return new(string(validText(b)))
}
