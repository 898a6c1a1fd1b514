package decide

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// DocumentKind holds all that differs between the kinds of side document, apart from how they are read and shown.
type DocumentKind struct {
	// Kind is that of its changes. It is also the Source of its findings and the Purpose of its verdicts.
	Kind record.Kind
	// Noun names one such document in a report, and Table is the name of its export.
	Noun, Table string
	// Fetched is set if it has a URL, and so verdicts, of its own. Otherwise it is read
	// together with the tools, and is audited and retracted with them.
	Fetched bool

	// every is the time between two readings, and everyIfNone that after a reading
	// found none. Both are zero if each read of the tools gives it.
	every, everyIfNone time.Duration
	// staysBehind is set if it belongs to one URL, so that a server's new URL is not compared with its old one.
	staysBehind bool
	// compare gives c its summary and details. Either side may be zero, but not both.
	compare func(c *Change, old, now record.Document)
	// complete, if set, fills the parts that a reading lacks from the document in force.
	// A reading that is not Known then counts, if what it has shows a difference.
	complete func(old, now json.RawMessage) json.RawMessage
	// findings returns what is suspicious in it. served is nil if no tools were read.
	findings func(served *toolset.List, raw json.RawMessage) []toolset.Finding
}

// DocumentKinds lists the kinds, in the order of their changes and findings.
var DocumentKinds = []DocumentKind{
	{
		// It has no compare: compareServerInfo logs one change for instructions, server info and protocol.
		Kind: record.KindInstructions, Noun: "instructions text", Table: "instructions", findings: (*toolset.List).FindingsBeside,
	},
	{
		Kind: record.KindCard, Noun: "card", Table: "cards", Fetched: true, staysBehind: true,
		every: 24 * time.Hour, everyIfNone: 7 * 24 * time.Hour, compare: compareCards, findings: cardFindings,
	},
	{
		// Looking for it costs a request only if the endpoint asks for sign-in.
		Kind: record.KindSignIn, Noun: "sign-in", Table: "sign_ins", Fetched: true,
		every: 24 * time.Hour, compare: compareSignIns, complete: completeSignIn,
	},
	{
		Kind: record.KindPrompts, Noun: "prompt list", Table: "prompts",
		every: 24 * time.Hour, everyIfNone: 24 * time.Hour, compare: comparePrompts, findings: (*toolset.List).FindingsBeside,
	},
	{Kind: record.KindRedirect, Noun: "redirect", Table: "redirects", Fetched: true, compare: compareRedirects},
}

// DocumentKindOf returns the row of DocumentKinds for a kind of change; zero if there is none.
func DocumentKindOf(kind record.Kind) DocumentKind {
	if i := slices.IndexFunc(DocumentKinds, func(k DocumentKind) bool { return k.Kind == kind }); i >= 0 {
		return DocumentKinds[i]
	}
	return DocumentKind{}
}

// Due reports whether the next reading of an endpoint's document falls by a time.
func (k DocumentKind) Due(last DocumentState, by time.Time) bool {
	if !last.Present && last.KnownAt.Equal(last.LookedAt) {
		return by.Sub(last.LookedAt) >= k.everyIfNone
	}
	return by.Sub(last.LookedAt) >= k.every
}
