package store

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/decide"
	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

const (
	reasonEndpointAdded   toolset.Reason = "endpoint-added"
	reasonEndpointDropped toolset.Reason = "endpoint-dropped"
	reasonServerDelisted  toolset.Reason = "server-delisted"
	reasonEntry           toolset.Reason = "entry-changed"
)

const roomChannel = "monitor_room"

// The details of the two statuses that no visit gives.
const (
	detailPending  = "It is listed, and has not been visited yet."
	detailDelisted = "It is no longer in the registry; its history stays."
)

type draft struct {
	Change
	details  []toolset.Detail
	serverID int64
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

// addUnder adds a diff's details with their paths under prefix, each after an optional edit.
func (d *draft) addUnder(prefix string, diff toolset.Diff, edit func(*toolset.Detail)) {
	for _, detail := range diff.Details {
		detail.Path = prefix + detail.Path
		if edit != nil {
			edit(&detail)
		}
		d.add(detail)
	}
}

// asFact makes a detail a fact about the server, not wording that a model reads.
func asFact(detail *toolset.Detail, reason toolset.Reason) {
	detail.Reason = reason
	if detail.Severity != toolset.Noise {
		detail.Severity = toolset.Info
	}
}

func verb(before, after []byte) string {
	switch {
	case before == nil:
		return "added"
	case after == nil:
		return "removed"
	}
	return "changed"
}

func orNone(s string) string {
	if s == "" {
		return "none"
	}
	return s
}

// compactJSON encodes v on one line, with raw values spelt as they were served.
// Bytes that are not UTF-8 become U+FFFD, as no JSON text may hold them.
func compactJSON[T any](v T) (json.RawMessage, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.ToValidUTF8(bytes.TrimSuffix(b.Bytes(), []byte{'\n'}), []byte("\uFFFD")), nil
}

// quoted is s as a JSON string, or nil for "".
func quoted(s string) json.RawMessage {
	if s == "" {
		return nil
	}
	raw, _ := compactJSON(s) // a string always encodes
	return raw
}

var (
	identify    = decide.HashParts[[]byte]
	contentHash = decide.ContentHash
)

func digestText(sum []byte) string { return *decide.HashText(sum) }

func (s *Store) appendChanges(ctx context.Context, tx pgx.Tx, drafts []*draft) (err error) {
	rows := make([]changeRow, len(drafts))
	for i, d := range drafts {
		d.At, d.Classifier, d.Summary = instant(d.At), toolset.Classifier, plain.Clip(d.Summary, 500)
		d.Flags = append([]toolset.Flag{}, d.Flags...)
		if d.Details, err = compactJSON(append([]toolset.Detail{}, d.details...)); err != nil {
			return err
		}
		d.ContentHash = d.HashContent()
		rows[i] = changeRow{Change: &decide.Change{Change: d.Change}, serverID: d.serverID}
	}
	return s.appendToLog(ctx, tx, rows)
}

var stated = decide.StatedInstructions

var notReached = "('" + strings.Join(texts(decide.NotReached), "', '") + "')"
