package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"html/template"
	"slices"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/record"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// shownDiff is a page of differences, in a box for each tool, gravest first.
type shownDiff struct {
	Boxes  []diffBox
	Window listWindow
}

type diffBox struct {
	Name         template.HTML // empty for what is not about a tool
	Severity     toolset.Severity
	Flags        []toolset.Flag
	Lines, Noise []diffLine
	LeftOut      int
	Tables       []parameterTable
	// Before and After are the tool's whole definitions.
	Before, After template.HTML

	details []toolset.Detail
}

type diffLine struct {
	Reason        string
	Severity      toolset.Severity
	Flags         []toolset.Flag
	Path          template.HTML
	Before, After template.HTML
	Code          bool       // the values are JSON, not prose
	Whole         *shownTool // in place of the values, for a tool that came or went
}

// severityRank orders a flagged or breaking thing before all else, and then by severity.
func severityRank(severity toolset.Severity, flags []toolset.Flag) int {
	if record.Passes(severity, flags, toolset.Breaking) {
		return 0
	}
	return slices.Index(toolset.Severities(), severity)
}

// boxDetails groups details by tool. Those about no tool are cut into boxes of
// a few each, so that any number of them can be paged through.
func boxDetails(details []toolset.Detail) []diffBox {
	const looseDetails = 20
	details = slices.Clone(details)
	slices.SortStableFunc(details, func(a, b toolset.Detail) int {
		return cmp.Compare(severityRank(a.Severity, a.Flags), severityRank(b.Severity, b.Flags))
	})
	var boxes []diffBox
	places := map[string]int{}
	for _, d := range details {
		i, ok := places[d.Tool]
		if !ok || (d.Tool == "" && len(boxes[i].details) == looseDetails) {
			i, boxes = len(boxes), append(boxes, diffBox{})
			places[d.Tool] = i
		}
		box := &boxes[i]
		if box.details = append(box.details, d); d.Severity.AtLeast(box.Severity) {
			box.Severity = d.Severity
		}
		for _, flag := range d.Flags {
			if !slices.Contains(box.Flags, flag) {
				box.Flags = append(box.Flags, flag)
			}
		}
	}
	return boxes
}

// diff lays out details. The lists, which may be nil, give the tools round them.
func (b *textBudget) diff(q *pageQuery, details []toolset.Detail, before, after *toolset.List) *shownDiff {
	boxes, shown := boxDetails(details), &shownDiff{}
	shown.Window = b.window(q, len(boxes), func(i int) {
		box := boxes[i]
		name := box.details[0].Tool
		formerName, whole := name, false
		for _, d := range box.details {
			if d.Reason == "tool-renamed" {
				formerName, _ = jsonString(d.Before)
			}
			if b.exceeded() {
				box.LeftOut++
				continue
			}
			line := b.line(d)
			if whole = whole || line.Whole != nil; severityRank(d.Severity, d.Flags) == severityRank(toolset.Noise, nil) && box.Severity != toolset.Noise {
				box.Noise = append(box.Noise, line)
			} else {
				box.Lines = append(box.Lines, line)
			}
		}
		if name != "" {
			box.Name = b.toolName(name)
			was, is := onlyTool(before, formerName), onlyTool(after, name)
			if was != nil && is != nil && !whole {
				box.Tables = b.tables(was.View(), is.View())
				box.Before, box.After = b.markWords(indentedJSON(was.Raw), indentedJSON(is.Raw))
			}
		}
		shown.Boxes = append(shown.Boxes, box)
	})
	return shown
}

// onlyTool returns the tool of a name; nil if the list has none, or several that differ.
func onlyTool(list *toolset.List, name string) (found *toolset.Tool) {
	if list == nil {
		return nil
	}
	for i := range list.Tools {
		if tool := &list.Tools[i]; tool.Name == name {
			if found != nil && found.Hash != tool.Hash {
				return nil
			}
			found = tool
		}
	}
	return found
}

func (b *textBudget) line(d toolset.Detail) diffLine {
	line := diffLine{
		Reason: strings.ReplaceAll(string(d.Reason), "-", " "), Severity: d.Severity, Flags: d.Flags, Path: b.show(d.Path, shortText),
	}
	before, after := presentValue(d.Before), presentValue(d.After)
	if d.Tool != "" && d.Path == "" && (before == nil || after == nil) {
		tool := b.tool(toolset.Tool{Name: d.Tool, Raw: slices.Concat(before, after)})
		line.Whole = &tool
		return line
	}
	was, wasText := jsonString(before)
	is, isText := jsonString(after)
	// Strings that decode alike differ in their bytes, as lone surrogates do.
	if line.Code = (!wasText && before != nil) || (!isText && after != nil) || was == is; line.Code {
		was, is = briefJSON(before), briefJSON(after)
	}
	line.Before, line.After = b.markWords(was, is)
	return line
}

// presentValue returns nil for the null that stands in the log where there was no value.
func presentValue(raw json.RawMessage) json.RawMessage {
	if len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	return raw
}

// briefJSON keeps a short value on one line, and indents a longer one.
func briefJSON(raw json.RawMessage) string {
	var b bytes.Buffer
	if json.Compact(&b, raw) == nil && b.Len() <= 100 {
		return b.String()
	}
	return indentedJSON(raw)
}
