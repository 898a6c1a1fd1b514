package export

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
	"github.com/mcpmonitor/mcp-monitor/store"
)

type (
	entry    = store.EntryPeriod
	document = store.DocumentPeriod
)

var servers = define(Table{
	Name: "servers", Row: "A registry entry as served, and a period in which the server had it, with one status and reason.", Filters: periodFilters,
}, (*store.Snapshot).EntryPeriods, false, slices.DeleteFunc(periodFields(func(e *entry) *store.Period { return &e.Period },
	"the pull that found another entry, status or reason, or that the server had left.",
	column("version", optional(text), func(e *entry) *string { return record.Nullable(e.Version) }, "The entry's version; null if it has none."),
	column("repository", optional(text), func(e *entry) *string { return repositoryURL(e.Entry) }, "The URL of the source repository that the entry names, if any."),
	column("status", optional(text), func(e *entry) *string { return e.Status }, "active, deprecated or deleted; null for a period that ended before the monitor kept entries."),
	column("status_message", optional(text), func(e *entry) *string { return e.StatusMessage }, "The reason that the registry gives for the status, if any; (retracted) if it has been withdrawn."),
	column("status_changed_at", optional(moment), func(e *entry) *time.Time { return e.StatusChangedAt }, "When the registry says that the status was set."),
	column("entry", optional(rawJSON), func(e *entry) *[]byte { return validJSON(e.Entry) },
		"The server object, less any password in a URL. Null for a period that ended before the monitor kept entries: only its version and times are known."),
	column("entry_base64", optional(text), func(e *entry) *string { return base64IfInvalid(e.Entry) }, exactMeaning("entry")),
	column("retracted", boolean, func(e *entry) bool { return e.Retracted }, "Whether the entry has been withdrawn; repository and entry are then null."),
), func(f field[entry]) bool { return f.Name == "endpoint" })...)

// documentTable defines the table of a kind of document. row says what a row is, and ended what ends its period.
func documentTable(kind record.Kind, row, ended string, fields ...field[document]) *Table {
	read := func(snapshot *store.Snapshot, ctx context.Context, sel store.Selection) iter.Seq2[document, error] {
		sel.Kinds = []record.Kind{kind}
		return snapshot.DocumentPeriods(ctx, sel)
	}
	return define(Table{Name: decide.DocumentKindOf(kind).Table, Row: row, Filters: periodFilters}, read, false,
		periodFields(func(d *document) *store.Period { return &d.Period }, ended, fields...)...)
}

var cards = documentTable(record.KindCard, "A server card as served, and a period in which one endpoint had it.",
	"the search that found another card or none, a retraction, or the endpoint's delisting. A failed search ends nothing.",
	column("url", text, func(c *document) string { return c.URL }, "Where the card was found."),
	column("hash", optional(text), func(c *document) *string { return c.Hash }, "The card's identity, as in a change's before and after."),
	column("tools", optional(integer), func(c *document) *int { return c.Tools }, "How many tools it claims, if it says."),
	column("retracted", boolean, func(c *document) bool { return c.Retracted }, "Whether it has been withdrawn; hash, tools and card are then null."),
	column("card", optional(rawJSON), func(c *document) *[]byte { return validJSON(c.Raw) }, "The card as it was first served in the period."),
	column("card_base64", optional(text), func(c *document) *string { return base64IfInvalid(c.Raw) }, exactMeaning("card")),
)

var instructions = documentTable(record.KindInstructions, "What a server tells a model before any tool, and a period in which one endpoint gave it.",
	"the first complete read with other instructions or none, a retraction, or the endpoint's delisting. A failed read ends nothing.",
	column("hash", optional(text), func(i *document) *string { return i.Hash }, "The text's identity, as in a change's before and after."),
	column("retracted", boolean, func(i *document) bool { return i.Retracted }, "Whether it has been withdrawn; hash and instructions are then null."),
	column("instructions", optional(text), func(i *document) *string { return fileText(stringOrJSON(i.Raw)) },
		"The text; its JSON, if a server sent anything but a string. Null, with a hash, where an earlier release did not keep it."),
	column("instructions_base64", optional(text), func(i *document) *string {
		if shown := validText(stringOrJSON(i.Raw)); !strings.Contains(string(shown), "\uFFFD") {
			return nil
		}
		return new(base64.StdEncoding.EncodeToString(i.Raw))
	}, "The JSON value's exact bytes, only where instructions has U+FFFD, as it does for a NUL, a lone surrogate or bytes that are not UTF-8."),
)

var signIns = documentTable(record.KindSignIn, "What a client acts on when it signs in, and a period in which one endpoint asked for it.",
	"the reading that found another sign-in or none, a retraction, or the endpoint's delisting. A failed reading ends nothing.",
	column("url", text, func(s *document) string { return s.URL }, "Where the server's metadata was found; the endpoint itself if it has none."),
	column("hash", optional(text), func(s *document) *string { return s.Hash }, "The sign-in's identity, as in a change's before and after."),
	column("retracted", boolean, func(s *document) bool { return s.Retracted }, "Whether it has been withdrawn; hash and sign_in are then null."),
	column("sign_in", optional(rawJSON), func(s *document) *[]byte { return validJSON(s.Raw) },
		"An object with resource, scopes, challenge_scopes and issuers, each where there is any. An issuer whose metadata was read has its endpoints and pkce too."),
)

var prompts = documentTable(record.KindPrompts, "A server's prompts and skills, and a period in which one endpoint listed them.",
	"the daily reading that found others or none, a retraction, or the endpoint's delisting. A failed reading ends nothing.",
	column("hash", optional(text), func(p *document) *string { return p.Hash }, "Their identity, as in a change's before and after."),
	column("retracted", boolean, func(p *document) bool { return p.Retracted }, "Whether they have been withdrawn; hash and prompts are then null."),
	column("prompts", optional(rawJSON), func(p *document) *[]byte { return validJSON(p.Raw) },
		"An object whose member prompts has each prompt under its name, and skills each skill under its URI, all as served."),
	column("prompts_base64", optional(text), func(p *document) *string { return base64IfInvalid(p.Raw) }, exactMeaning("prompts")),
)

var redirects = documentTable(record.KindRedirect, "A period in which an endpoint's URL redirected to a host of another registrable domain.",
	"the visit that ended on another host, a retraction, or the endpoint's delisting. A failed visit ends nothing.",
	column("hash", optional(text), func(r *document) *string { return r.Hash }, "The redirect's identity, as in a change's before and after."),
	column("retracted", boolean, func(r *document) bool { return r.Retracted }, "Whether it has been withdrawn; hash and to_host are then null."),
	column("to_host", optional(text), func(r *document) *string { return record.Nullable(record.RedirectHost(r.Raw)) }, "The host on which the redirects ended."),
)

func exactMeaning(column string) string {
	return "The exact bytes, only where they are not UTF-8; " + column + " then has U+FFFD in their place."
}

func validJSON(b []byte) *[]byte {
	if b == nil {
		return nil
	}
	return new(validText(b))
}

// stringOrJSON returns the text of a JSON string, and any other value as it is.
func stringOrJSON(raw []byte) []byte {
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return raw
	}
	return []byte(s)
}

func repositoryURL(entry []byte) *string {
	var e struct{ Repository struct{ URL string } }
	_ = json.Unmarshal(entry, &e) // a member of another type names none
	return record.Nullable(string(validText([]byte(e.Repository.URL))))
}
