package export

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/text/when"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// Filters are filters as a person typed them, by name: since, until, at, server,
// kind, severity, only, after and before. Only server and kind may repeat. A blank one is not set.
type Filters map[string][]string

// Select reads filters for the table. Its errors are Refusals, which put prefix,
// such as "--", before a filter's name. The servers are still as typed; see Resolve.
func (t *Table) Select(filters Filters, prefix string, now time.Time) (sel store.Selection, err error) {
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		values := slices.DeleteFunc(slices.Clone(filters[name]), func(v string) bool { return strings.TrimSpace(v) == "" })
		switch {
		case len(values) == 0:
			continue
		case !t.Takes(name):
			return sel, refuse("%s cannot be filtered by %s%.40s; it takes %s", t.Name, prefix, name, oneOf(prefixed(prefix, t.Filters)))
		case len(values) > 1 && name != "server" && name != "kind":
			return sel, refuse("%s%s is given more than once", prefix, name)
		}
		for _, value := range values {
			if err := narrow(&sel, name, strings.TrimSpace(value), now); err != nil {
				return sel, refuse("%s%s: %v", prefix, name, err)
			}
		}
	}
	for name, end := range map[string]time.Time{"until": sel.Until, "at": sel.At} {
		if !end.IsZero() && sel.Since.After(end) {
			return sel, refuse("%ssince (%s) is later than %[1]s%[3]s (%[4]s)", prefix, sel.Since.Format(time.RFC3339), name, end.Format(time.RFC3339))
		}
	}
	return sel, nil
}

// Resolve checks sel against the record, and replaces the selector in sel.Servers with the names that it picks.
// A pattern that matches nothing is a warning. A name that does not is a Refusal,
// as is a selector that picks nothing at all.
func Resolve(ctx context.Context, db *store.Store, sel *store.Selection) (warnings []string, err error) {
	if err := db.CheckAfter(ctx, sel.After); err != nil || len(sel.Servers) == 0 {
		return nil, err
	}
	picked, err := db.SelectServers(ctx, sel.Servers)
	if err != nil {
		return nil, err
	}
	if len(picked.Unknown) > 0 {
		return nil, refuse("the record holds no server named %.200q; spell it as the registry does, or give a pattern such as com.example/*", picked.Unknown[0])
	}
	if len(picked.Names) == 0 {
		return nil, Refusal(strings.Join(picked.Warnings, " "))
	}
	sel.Servers = picked.Names
	return picked.Warnings, nil
}

// Takes reports whether the table has a filter.
func (t *Table) Takes(filter string) bool { return slices.Contains(t.Filters, filter) }

func parseSeverity(text string) (toolset.Severity, error) {
	severity, err := toolset.ParseSeverity(text)
	if severity == toolset.None {
		err = refuse("no change has the severity none; use %s", oneOf(toolset.Severities()))
	}
	return severity, err
}

func prefixed(prefix string, names []string) (out []string) {
	for _, name := range names {
		out = append(out, prefix+name)
	}
	return out
}

func narrow(sel *store.Selection, name, value string, now time.Time) (err error) {
	switch name {
	case "since":
		sel.Since, err = when.Parse(value, now)
	case "until":
		sel.Until, err = when.ParseEnd(value, now)
	case "at":
		sel.At, err = when.ParseEnd(value, now)
	case "server":
		sel.Servers = append(sel.Servers, value)
	case "kind":
		kinds, err := record.ParseKinds([]string{value})
		sel.Kinds = append(sel.Kinds, kinds...)
		return err
	case "severity":
		sel.Severity, err = parseSeverity(value)
	case "only":
		sel.Only, err = parseSeverity(value)
	case "after":
		if sel.After, err = strconv.ParseInt(value, 10, 64); err != nil || sel.After < 0 {
			return refuse("%.40q is not the seq of a change; give a whole number from 0, or use since for a time", value)
		}
	case "before":
		if sel.Before, err = strconv.ParseInt(value, 10, 64); err != nil || sel.Before < 1 {
			return refuse("%.40q is not the seq of a change; give a whole number from 1, or use until for a time", value)
		}
	}
	return err
}
