package export

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/robots"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

const (
	serverMeaning   = "The server's name in the registry."
	endpointMeaning = "The endpoint's URL, as listed."
	groupMeaning    = "The User-agent group that applied: our token, *, mcp-monitor where only that one refuses, or empty if there is none."
	ruleMeaning     = "The deciding rule; null if none matched."
	lineMeaning     = "The rule's line in the file, from 1; 0 if none matched."
	digestMeaning   = "The list's mcp-tool-set-digest/1, over names, descriptions and schemas; null where the specification refuses the list."
	extrasMeaning   = "The digest of the tools' other members, such as annotations."
)

type (
	change   = store.BoundedChange
	endpoint = record.Endpoint
)

var changes = define(Table{
	Name: "changes", Row: "One entry of the append-only log, in order.",
	Filters: []string{"since", "until", "at", "server", "kind", "severity", "only", "after", "before"},
}, (*store.Snapshot).BoundedChanges, true,
	column("seq", serial, func(c *change) int64 { return c.Seq }, "The change's place in the log: 1, 2, 3 and so on, with no gap."),
	column("at", moment, func(c *change) time.Time { return c.At }, "When the new state was first seen."),
	column("previous_at", optional(moment), func(c *change) *time.Time { return c.PreviousAt },
		"When the old state was last seen. The change happened between this and at."),
	column("server", text, func(c *change) string { return c.Server }, serverMeaning),
	column("endpoint", optional(text), func(c *change) *string { return c.Endpoint }, "The endpoint's URL; null for a change in the registry."),
	column("kind", text, func(c *change) string { return string(c.Kind) }, "What changed: "+oneOf(record.Kinds())+"."),
	column("severity", text, func(c *change) string { return string(c.Severity) },
		"How much it matters to a caller, highest first: "+oneOf(toolset.Severities())+"."),
	column("flags", list, func(c *change) []string { return names(c.Flags) },
		"What a person should read, whatever the severity: "+oneOf(toolset.Flags())+"."),
	column("summary", text, func(c *change) string { return c.Summary }, "The change in a line, for a person."),
	column("before", optional(text), func(c *change) *string { return c.Before },
		"The old state: a digest for tools, a version for the registry, a status, a refusing rule, or a hash for any other document."),
	column("after", optional(text), func(c *change) *string { return c.After }, "The new state, in the same form."),
	column("repeats", optional(serial), func(c *change) *int64 { return c.Repeats },
		"The seq of the same change, if the endpoint made it within the week before."),
	column("classifier", integer, func(c *change) int { return c.Classifier }, "The version of the rules that gave severity and flags."),
	column("imported", boolean, func(c *change) bool { return c.Imported }, "Whether it comes from a saved registry snapshot, not from a sweep."),
	column("retracted", boolean, func(c *change) bool { return c.Retracted }, "Whether its content has been withdrawn."),
	column("details", changeDetails, func(c *change) *change { return c },
		"An array with each difference: its tool, path, reason, severity, flags, before and after. A last one with the reason details-cut says that some are left out."),
	column("content_hash", text, func(c *change) string { return c.ContentHash },
		"The SHA-256 of summary, a line feed and the exact bytes of details. The signed log commits to it, so it outlives a retraction."),
)

var endpoints = define(Table{
	Name: "endpoints", Row: "A server and one of its remote URLs, as it stands.", Filters: []string{"at", "server"},
}, (*store.Snapshot).Endpoints, true, slices.Concat(
	[]field[endpoint]{
		column("server", text, func(e *endpoint) string { return e.Server }, serverMeaning),
		column("endpoint", text, func(e *endpoint) string { return e.URL }, endpointMeaning),
		column("transport", text, func(e *endpoint) string { return e.Transport }, "The transport that the registry lists, such as streamable-http or sse."),
		column("status", text, func(e *endpoint) string { return string(e.Status) }, "What the last visit came to: "+oneOf(record.Statuses())+"."),
		column("detail", text, func(e *endpoint) string { return e.Detail }, "The status in a sentence, for a person."),
		column("checked_at", optional(moment), func(e *endpoint) *time.Time { return e.CheckedAt }, "When it was last visited."),
	},
	object("robots", func(e *endpoint) *robots.Verdict { return e.Robots },
		column("url", text, func(v *robots.Verdict) string { return v.URL }, "The URL that robots.txt decided: a redirect's target, if that was refused."),
		column("allowed", boolean, func(v *robots.Verdict) bool { return v.Allowed }, "Whether robots.txt allowed it."),
		column("group", text, func(v *robots.Verdict) string { return v.Group }, groupMeaning),
		column("rule", optional(text), func(v *robots.Verdict) *string { return record.Nullable(v.Rule) }, ruleMeaning),
		column("line", integer, func(v *robots.Verdict) int { return v.Line }, lineMeaning),
	),
	[]field[endpoint]{
		column("last_read_at", optional(moment), func(e *endpoint) *time.Time { return e.LastReadAt },
			"When its whole tool list was last read. The next four columns are from that read."),
		column("tools", optional(integer), func(e *endpoint) *int { return e.Tools }, "How many tools it listed."),
		column("digest", optional(text), func(e *endpoint) *string { return e.Digest }, digestMeaning),
		column("extras_digest", optional(text), func(e *endpoint) *string { return e.ExtrasDigest }, extrasMeaning),
		column("protocol", optional(text), func(e *endpoint) *string { return e.Protocol }, "The MCP version that it spoke."),
	},
	object("card", func(e *endpoint) *record.CardSummary { return e.Card },
		column("url", text, func(c *record.CardSummary) string { return c.URL }, "Where its server card is; null if none was read."),
		column("tools", optional(integer), func(c *record.CardSummary) *int { return c.Tools }, "How many tools the card claims, if it says."),
	),
	[]field[endpoint]{
		column("flags", optional(list), func(e *endpoint) *[]string {
			if e.Flags == nil {
				return nil
			}
			return new(names(*e.Flags))
		}, "What today's classifier finds in the tools, instructions and card in force. Null until it has looked, and with the filter at if a visit came later."),
		column("findings", optional(rawJSON), findingsJSON, "An array with where each of those was found: its flag, source, tool, path and excerpt."),
	},
)...)

func findingsJSON(e *endpoint) *[]byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false) // as in JSONL
	if e.Findings == nil || enc.Encode(e.Findings) != nil {
		return nil
	}
	return new(bytes.TrimSpace(b.Bytes()))
}
