package web

import (
	"bytes"
	"encoding/json"
	"html/template"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// Sizes in bytes.
const (
	pageAllowance = 300 << 10 // of HTML made from a server's text, after which a page takes no more tools
	longText      = 8 << 10   // of one description or JSON value
	leastText     = 120       // of one text, once the allowance is overdrawn
	indentLimit   = 32 << 10  // of JSON that is worth indenting
)

const toolsPerPage = 50

// textAllowance bounds a page, whatever the size of what a server sent. It
// counts the HTML, as an invisible character grows tenfold or more when shown.
type textAllowance struct {
	spent int
	// prefix goes before the name of the paging parameter, where a page has several lists.
	prefix string
}

func (a *textAllowance) full() bool { return a.spent >= pageAllowance }

// overdrawn is true once even the tool in hand must be cut short.
func (a *textAllowance) overdrawn() bool { return a.spent >= pageAllowance*3/2 }

func (a *textAllowance) show(text string, limit int) template.HTML {
	if a.overdrawn() {
		limit = min(limit, leastText)
	}
	html := visible(abridge(text, limit))
	const markup = 20 // what stands round a text, roughly
	a.spent += len(html) + markup
	return html
}

func (a *textAllowance) showJSON(raw json.RawMessage) template.HTML {
	return a.show(indentedJSON(raw), longText)
}

func indentedJSON(raw json.RawMessage) string {
	var b bytes.Buffer
	if len(raw) > indentLimit || json.Indent(&b, raw, "", "  ") != nil {
		return string(raw)
	}
	return b.String()
}

// jsonString returns the text of a JSON string.
func jsonString(raw json.RawMessage) (text string, ok bool) {
	ok = bytes.HasPrefix(raw, []byte{'"'}) && json.Unmarshal(raw, &text) == nil
	return text, ok
}

// shownTool is a tool ready for the "tool" template.
type shownTool struct {
	Name, Title, Gist, Description, Raw template.HTML
	Hints                               []string
	Tokens                              int
	Tables                              []parameterTable
	Truncated                           bool
	Open                                bool
}

type parameterTable struct {
	Heading string
	Rows    []parameterRow
}

type parameterRow struct {
	Name, Type, Default, Enum, Description template.HTML
	Required                               bool
	// Mark is "added", "removed" or "changed" in a comparison, and Was what a changed row was.
	Mark string
	Was  template.HTML
}

var hintWords = [][2]string{{"readOnlyHint", "read-only"}, {"destructiveHint", "destructive"}, {"idempotentHint", "idempotent"}}

func (a *textAllowance) tool(tool toolset.Tool) shownTool {
	view := tool.View()
	shown := shownTool{
		Name: a.toolName(tool.Name), Title: a.show(view.Title, shortText), Description: a.show(view.Description, longText),
		Gist: a.show(plain.Clip(view.Description[:min(len(view.Description), shortText)], leastText), shortText), Tokens: tool.Tokens(),
	}
	annotations := gjson.GetBytes(tool.Raw, "annotations")
	for _, hint := range hintWords {
		if annotations.Get(hint[0]).Type == gjson.True {
			shown.Hints = append(shown.Hints, hint[1])
		}
	}
	shown.Tables = a.tables(view, view)
	shown.Truncated = view.Truncated || a.overdrawn()
	shown.Raw = a.showJSON(tool.Raw)
	return shown
}

func (a *textAllowance) toolName(name string) template.HTML {
	if name == "" {
		name = "(no name)"
	}
	return a.show(name, shortText)
}

// tables returns a tool's parameters and outputs, with the rows marked that differ from an earlier view.
func (a *textAllowance) tables(before, after toolset.View) (tables []parameterTable) {
	if rows := a.parameters(before.Parameters, after.Parameters); len(rows) > 0 {
		tables = append(tables, parameterTable{"Parameter", rows})
	}
	if rows := a.parameters(before.Outputs, after.Outputs); len(rows) > 0 {
		tables = append(tables, parameterTable{"Output", rows})
	}
	return tables
}

func (a *textAllowance) parameters(before, after []toolset.Parameter) (rows []parameterRow) {
	earlier, kept := map[string][]toolset.Parameter{}, map[string]bool{}
	for _, p := range before {
		earlier[p.Name] = append(earlier[p.Name], p)
	}
	for _, p := range after {
		if kept[p.Name] = true; a.overdrawn() {
			return rows
		}
		row, namesakes := a.parameter(p), earlier[p.Name]
		if len(namesakes) == 0 {
			row.Mark = "added"
		} else {
			was := namesakes[0]
			if earlier[p.Name] = namesakes[1:]; parameterTerms(was) != parameterTerms(p) {
				row.Mark, row.Was = "changed", a.show(parameterTerms(was), shortText)
			} else if was.Description != p.Description {
				row.Mark = "changed"
			}
		}
		rows = append(rows, row)
	}
	for _, p := range before {
		if !kept[p.Name] && !a.overdrawn() {
			row := a.parameter(p)
			row.Mark = "removed"
			rows = append(rows, row)
		}
	}
	return rows
}

func (a *textAllowance) parameter(p toolset.Parameter) parameterRow {
	return parameterRow{
		Name: a.show(p.Name, shortText), Type: a.show(p.Type, shortText), Required: p.Required, Default: a.show(p.Default, shortText),
		Enum: a.show(strings.Join(p.Enum, ", "), shortText), Description: a.show(p.Description, longText/4),
	}
}

// parameterTerms words all that a parameter asks of a caller.
func parameterTerms(p toolset.Parameter) string {
	terms := p.Type + ", optional"
	if p.Required {
		terms = p.Type + ", required"
	}
	if p.Default != "" {
		terms += ", default " + p.Default
	}
	if p.Enum != nil {
		terms += ", one of " + strings.Join(p.Enum, ", ")
	}
	return terms
}

// listWindow says which part of a long list a page shows.
type listWindow struct {
	From, To, Total int // From counts from 1
	First, Next     string
}

// window calls show for the items from the request's "skip" on, until the page is full.
func (a *textAllowance) window(q *pageQuery, total int, show func(i int)) listWindow {
	skip := int(min(q.number(a.prefix+"skip"), int64(max(total-1, 0))))
	w := listWindow{From: skip + 1, To: skip, Total: total}
	for ; w.To < total && w.To-skip < toolsPerPage && (w.To == skip || !a.full()); w.To++ {
		show(w.To)
	}
	if skip > 0 {
		w.First = q.link(a.prefix+"skip", "")
	}
	if w.To < total {
		w.Next = q.link(a.prefix+"skip", strconv.Itoa(w.To))
	}
	return w
}

// shownTools is a page of a tool list.
type shownTools struct {
	Tools  []shownTool
	Tokens int
	Window listWindow
}

func (a *textAllowance) tools(q *pageQuery, list *toolset.List) *shownTools {
	const fewTools = 5
	shown := &shownTools{Tokens: list.Tokens()}
	shown.Window = a.window(q, len(list.Tools), func(i int) {
		tool := a.tool(list.Tools[i])
		tool.Open = len(list.Tools) <= fewTools
		shown.Tools = append(shown.Tools, tool)
	})
	return shown
}
