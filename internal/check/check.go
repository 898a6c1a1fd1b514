// Package check compares the servers of an MCP client's config with a lock of
// the tool lists that a user has accepted. It needs no database, starts no
// command, and sends none of a config's headers.
package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/record"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// Reading is a server's whole tool list, or why there is none.
type Reading struct {
	tools *toolset.List
	// instructions is null if the server gave none, and nil if that is not known.
	instructions json.RawMessage
	problem      string
}

func readingOf(tools []json.RawMessage, instructions json.RawMessage) Reading {
	list, err := toolset.New(tools)
	if err == nil && instructions != nil {
		_, err = toolset.Identity(instructions)
	}
	if err != nil {
		return Reading{problem: fmt.Sprintf("Its list cannot be compared: %v.", err)}
	}
	return Reading{tools: list, instructions: instructions}
}

// Outcome is what came of checking one server.
type Outcome string

// The outcomes.
const (
	Unchanged  Outcome = "unchanged"
	Changed    Outcome = "changed"     // below the threshold and with no flag
	Drifted    Outcome = "drifted"     // from the threshold up, or with a flag
	NotLocked  Outcome = "not-locked"  // read, but the lock has no list for it
	NotChecked Outcome = "not-checked" // could not be read
	Skipped    Outcome = "skipped"     // by the lock, with a reason
)

// Result is the outcome for one server. Its diffs are nil where nothing differs.
type Result struct {
	Name         string        `json:"name"`
	URL          string        `json:"url"`
	Outcome      Outcome       `json:"outcome"`
	Detail       string        `json:"detail"`
	Tools        *toolset.Diff `json:"tools"`
	Instructions *toolset.Diff `json:"instructions"`
}

// Run is one comparison of servers with a lock.
type Run struct {
	Lock    *Lock
	Servers []Server
	FailOn  toolset.Severity
	// Read returns a Reading for each server: it is Live.Read or Monitor.Read.
	Read func(context.Context, []Server) []Reading

	saved map[string]Reading
}

// Find returns the one server that a name or URL means.
func (r *Run) Find(word string) (Server, error) {
	found := slices.DeleteFunc(slices.Clone(r.Servers), func(s Server) bool { return !s.is(word) })
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return Server{}, fmt.Errorf("several servers are named %.80q; give the URL", word)
	}
	var known []string
	for _, s := range r.Servers[:min(len(r.Servers), 20)] {
		known = append(known, cmp.Or(s.name(), s.URL))
	}
	return Server{}, fmt.Errorf("it names none of the servers (%s)", strings.Join(known, ", "))
}

// Assignment splits SERVER=VALUE, either side of which may itself hold "=".
func (r *Run) Assignment(text string) (server Server, value string, err error) {
	err = fmt.Errorf("it has no %q", "=")
	for i := strings.LastIndex(text, "="); i >= 0; i = strings.LastIndex(text[:i], "=") {
		if server, err = r.Find(strings.TrimSpace(text[:i])); err == nil {
			return server, strings.TrimSpace(text[i+1:]), nil
		}
	}
	return server, "", err
}

// UseSaved has a saved list stand in for reading a server, even a skipped one.
// It refuses a second list that differs, as one of the two would go unchecked.
func (r *Run) UseSaved(s Server, list *toolset.List) error {
	if earlier := r.saved[s.key()].tools; earlier != nil && earlier.Hash() != list.Hash() {
		return errors.New("that server already has another saved list; names that share a URL are one server")
	}
	tools := make([]json.RawMessage, len(list.Tools))
	for i, tool := range list.Tools {
		tools[i] = tool.Raw
	}
	if r.saved == nil {
		r.saved = map[string]Reading{}
	}
	r.saved[s.key()] = readingOf(tools, nil)
	return nil
}

// Skip records why a server is not checked, and keeps its list. An empty reason ends a skip.
func (r *Run) Skip(s Server, reason string) { r.Lock.entryFor(s).Skip = reason }

func (l *Lock) entryFor(s Server) *entry {
	if l.entries == nil {
		l.entries = map[string]*entry{}
	}
	e := cmp.Or(l.entries[s.key()], &entry{URL: s.URL})
	e.Name, e.Transport = cmp.Or(s.name(), e.Name), cmp.Or(s.Transport, e.Transport)
	l.entries[s.key()] = e
	return e
}

// Compare reads the servers and returns how each differs from the lock. With
// accept, what was read also goes into the Lock; nothing ever leaves it.
func (r *Run) Compare(ctx context.Context, accept bool) ([]Result, error) {
	readings := map[string]Reading{}
	var wanted []Server
	for _, s := range r.Servers {
		saved, isSaved := r.saved[s.key()]
		switch e := r.Lock.entries[s.key()]; {
		case isSaved:
			readings[s.key()] = saved
		case e != nil && e.Skip != "":
		case s.target == "":
			readings[s.key()] = Reading{problem: s.unreadable}
		default:
			wanted = append(wanted, s)
		}
	}
	for i, reading := range r.Read(ctx, wanted) {
		readings[wanted[i].key()] = reading
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var results []Result
	for _, s := range r.Servers {
		result := Result{Name: s.name(), URL: s.URL}
		locked := cmp.Or(r.Lock.entries[s.key()], &entry{})
		switch reading, read := readings[s.key()]; {
		case !read:
			result.Outcome, result.Detail = Skipped, locked.Skip
		case reading.tools == nil:
			result.Outcome, result.Detail = NotChecked, withoutTokens(reading.problem, s)
		default:
			if r.judge(&result, locked, reading); accept {
				r.accept(r.Lock.entryFor(s), reading, result)
			}
		}
		results = append(results, result)
	}
	return results, nil
}

// withoutTokens hides in a sentence the parts of a server's path that its URL hides.
func withoutTokens(sentence string, s Server) string {
	dialled, shown := strings.Split(s.target, "/"), strings.Split(s.URL, "/")
	for i := range min(len(dialled), len(shown)) {
		if part, _, _ := strings.Cut(dialled[i], "?"); part != "" && strings.HasPrefix(shown[i], "{hidden-") {
			sentence = strings.ReplaceAll(sentence, part, "{hidden}")
		}
	}
	return sentence
}

func (r *Run) judge(result *Result, locked *entry, now Reading) {
	if locked.list == nil {
		result.Outcome = NotLocked
		// A list that is accepted unseen may be poisoned from the start.
		result.Tools = suspicious(toolset.Compare(nil, now.tools))
		result.Instructions = suspicious(toolset.CompareJSON(nil, nilIfEmpty(now.instructions)))
		return
	}
	result.Outcome = Unchanged
	note := func(diff toolset.Diff) *toolset.Diff {
		if diff.Severity == toolset.None {
			return nil
		}
		if record.Passes(diff.Severity, diff.Flags, r.FailOn) {
			result.Outcome = Drifted
		} else if result.Outcome == Unchanged {
			result.Outcome = Changed
		}
		return &diff
	}
	result.Tools = note(toolset.Compare(locked.list, now.tools))
	if locked.Instructions != nil && now.instructions != nil {
		result.Instructions = note(toolset.CompareJSON(nilIfEmpty(locked.Instructions), nilIfEmpty(now.instructions)))
	}
}

// suspicious returns the flagged part of a first reading, or nil if it has no flag but for its URLs.
func suspicious(first toolset.Diff) *toolset.Diff {
	if !slices.ContainsFunc(first.Flags, func(f toolset.Flag) bool { return f != toolset.FlagNewURL }) {
		return nil
	}
	first.Details = slices.DeleteFunc(first.Details, func(d toolset.Detail) bool { return len(d.Flags) == 0 })
	return &first
}

func nilIfEmpty(raw json.RawMessage) json.RawMessage {
	if text := string(raw); text == "null" || text == `""` {
		return nil
	}
	return raw
}

// accept leaves noise out, so that a date in a description does not rewrite the lock each day.
func (r *Run) accept(e *entry, now Reading, result Result) {
	matters := func(diff *toolset.Diff) bool {
		return diff != nil && (diff.Severity != toolset.Noise || record.Passes(diff.Severity, diff.Flags, r.FailOn))
	}
	if e.Skip = ""; e.list == nil || matters(result.Tools) {
		e.list = now.tools
	}
	if e.Instructions == nil || matters(result.Instructions) {
		e.Instructions = now.instructions
	}
}
