package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// recordRead stores the visit's outcome. A failure touches nothing of the last good read.
func (r *recording) recordRead(ctx context.Context) error {
	e, seen := &r.state, r.seen
	if e.sameRead(seen) {
		r.observation = true
		return nil
	}
	listBefore, protocolBefore := orZero(e.listID), orZero(e.protocol)
	if seen.Read != nil {
		before, err := r.lastGoodRead(ctx)
		if err != nil {
			return err
		}
		if err := r.recordTools(ctx, before); err != nil {
			return err
		}
		if err := r.recordGreeting(ctx, before); err != nil {
			return err
		}
		e.memo, e.movedFrom = storable(seen.Read.Memo), nil
	}
	e.readStamp = seen.readStamp
	r.observation = e.observationID != nil && e.status == seen.Status &&
		listBefore == orZero(e.listID) && protocolBefore == orZero(e.protocol)
	if r.observation {
		return nil
	}
	list, protocol := e.listID, e.protocol
	if seen.Read == nil {
		list, protocol = nil, nil
	}
	return r.tx.QueryRow(ctx, `
		INSERT INTO observations (endpoint_id, status, detail, list_id, protocol, from_at, until_at)
		VALUES ($1, $2, $3, $4, $5, $6, $6) RETURNING id`,
		e.id, seen.Status, storable(seen.Detail), list, protocol, seen.At).Scan(&e.observationID)
}

// lastGoodRead returns the state that a read is compared with: that of the
// server's former URL if it has just moved, else the endpoint's own.
func (r *recording) lastGoodRead(ctx context.Context) (state, error) {
	if r.state.movedFrom != nil {
		former, err := one(ctx, r.tx, scanState, selectStates+`WHERE e.id = $1`, r.state.movedFrom)
		if err != nil || former.listID != nil {
			return former, err
		}
	}
	return r.state, nil
}

func (r *recording) recordTools(ctx context.Context, before state) error {
	e, list := &r.state, r.seen.list
	hash := list.Hash()
	var old storedList
	if before.listID != nil {
		var err error
		if old, err = one(ctx, r.tx, scanStoredList, `SELECT id, hash, digest FROM lists WHERE id = $1`, before.listID); err != nil {
			return err
		}
	}
	same := bytes.Equal(old.hash, hash[:])
	if same && before.id == e.id {
		return nil // at most the order of its tools differs
	}
	stored, err := putList(ctx, r.tx, list)
	if err != nil {
		return err
	}
	if err := indexToolNames(ctx, r.tx, e, list.Tools); err != nil {
		return err
	}
	first := e.listID == nil
	e.listID = &stored.id

	if before.listID == nil || same {
		if first {
			d := r.change(KindBaseline, nil)
			d.Severity, d.After, d.afterList = toolset.Info, stored.digest, e.listID
			d.Summary = "first read: " + plain.Count(len(list.Tools), "tool")
			if same {
				d.Summary += ", the same as at its former URL"
			}
		}
		return nil
	}
	oldList, err := loadList(ctx, r.tx, old.id)
	if err != nil {
		return err
	}
	d := r.change(KindTools, before.lastReadAt)
	d.judge(toolset.Compare(oldList, list))
	d.Before, d.After, d.beforeList, d.afterList = old.digest, stored.digest, &old.id, e.listID
	d.identity = identify(old.hash, stored.hash)
	if before.hostID != e.hostID {
		d.flag(toolset.FlagHostMoved)
	}
	return nil
}

// recordGreeting stores what the server says of itself before any tool: its
// protocol version, server info and instructions.
func (r *recording) recordGreeting(ctx context.Context, before state) (err error) {
	e, read := &r.state, r.seen.Read
	e.protocol = nullable(plain.Clip(read.Protocol, 100))
	if e.serverInfo, err = putBlob(ctx, r.tx, read.ServerInfo); err != nil {
		return err
	}
	if e.instructions, err = putBlob(ctx, r.tx, read.Instructions); err != nil {
		return err
	}
	if before.listID == nil {
		return nil
	}
	oldInfo, err := blob(ctx, r.tx, before.serverInfo)
	if err != nil {
		return err
	}
	oldInstructions, err := blob(ctx, r.tx, before.instructions)
	if err != nil {
		return err
	}

	d := e.draft(KindInstructions, r.seen.At, before.lastReadAt)
	var news []string
	was, is := stated(oldInstructions), stated(read.Instructions)
	if diff := toolset.CompareJSON(was, is); diff.Severity != toolset.None {
		d.addUnder("/instructions", diff, nil)
		news = append(news, "instructions "+verb(was, is))
	}
	if diff := toolset.CompareJSON(oldInfo, read.ServerInfo); diff.Severity != toolset.None {
		d.addUnder("/serverInfo", diff, func(detail *toolset.Detail) { asFact(detail, reasonServerInfo) })
		news = append(news, "server info "+verb(oldInfo, read.ServerInfo))
	}
	if was, is := orZero(before.protocol), orZero(e.protocol); was != is {
		d.add(toolset.Detail{Path: "/protocolVersion", Reason: reasonProtocol, Severity: toolset.Info, Before: quoted(was), After: quoted(is)})
		news = append(news, fmt.Sprintf("protocol %s → %s", orNone(was), orNone(is)))
	}
	if len(news) > 0 {
		d.Summary, d.Before, d.After = strings.Join(news, "; "), contentDigest(was), contentDigest(is)
		d.identity = identify(contentHash(was), contentHash(is), contentHash(oldInfo), contentHash(read.ServerInfo),
			[]byte(orZero(before.protocol)), []byte(orZero(e.protocol)))
		r.drafts = append(r.drafts, d)
	}
	return nil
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

// stated returns nil for the spellings of "no instructions".
func stated(raw json.RawMessage) json.RawMessage {
	if s := string(raw); s == `null` || s == `""` {
		return nil
	}
	return raw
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

// contentHash identifies a JSON value, whatever its spacing and member order; nil for nil.
func contentHash(raw []byte) []byte {
	if raw == nil {
		return nil
	}
	hash, err := toolset.Identity(raw)
	if err != nil {
		hash = sha256.Sum256(raw)
	}
	return hash[:]
}

func contentDigest(raw []byte) *string {
	if raw == nil {
		return nil
	}
	return new(digestText(contentHash(raw)))
}
