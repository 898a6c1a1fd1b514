package toolset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Diff is what changed between two lists or values. Its slices are never nil.
type Diff struct {
	Severity Severity `json:"severity"` // the highest of the details'
	Flags    []Flag   `json:"flags"`    // all of the details'
	Summary  string   `json:"summary"`  // one line of at most 300 printable characters
	Details  []Detail `json:"details"`  // by tool, and highest first within a tool
}

// Detail is one difference. Before and After are bytes as served, and nil
// where there was no value.
type Detail struct {
	Tool     string          `json:"tool"` // the new name of a renamed tool
	Path     string          `json:"path"` // a JSON pointer into the new tool or, to something removed, into the old
	Reason   Reason          `json:"reason"`
	Severity Severity        `json:"severity"`
	Flags    []Flag          `json:"flags"`
	Before   json.RawMessage `json:"before"`
	After    json.RawMessage `json:"after"`
}

// finding is a detail in the making.
type finding struct {
	reason Reason
	pair
	phrase string // for the summary, after the tool's name
	flags  []Flag
}

func found(reason Reason, before, after *value, phrase string) finding {
	return finding{reason: reason, pair: pair{before, after}, phrase: phrase}
}

func (f finding) severity() Severity { return severityOf[f.reason] }

func highest(findings []finding) Severity {
	top := None
	for _, f := range findings {
		if !top.AtLeast(f.severity()) {
			top = f.severity()
		}
	}
	return top
}

// comparison collects the result of one call of Compare or CompareJSON.
type comparison struct {
	details  []Detail
	phrases  []string // one for each detail
	reserve  int      // steps that a schema may take beyond its own allowance
	scanner  scanner
	patterns patternProver
}

// Compare says what changed from one list to the next. The severity is [None]
// exactly when their hashes are equal, and the result does not depend on the
// order of either list.
func Compare(before, after *List) Diff {
	c := comparison{reserve: reserveSteps, scanner: newScanner(before, after)}
	var gone, fresh []*value
	old, now := toolsByName(before), toolsByName(after)
	names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(now)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if slices.EqualFunc(old[name], now[name], func(a, b Tool) bool { return a.Hash == b.Hash }) {
			continue
		}
		was, is := trees(old[name]), trees(now[name])
		switch {
		case name == "":
			for _, p := range differingPairs(was, is) {
				c.record(p, found(malformedEntry, p.before, p.after, "an entry with no name "+verb(p)))
			}
		case len(is) == 0:
			gone = append(gone, was...)
		case len(was) == 0:
			fresh = append(fresh, is...)
		default:
			c.compareSameName(was, is)
		}
	}
	for _, p := range renames(gone, fresh, toolRenameKeys) {
		switch {
		case p.after == nil:
			c.record(p, found(toolRemoved, p.before, nil, "removed"))
		case p.before == nil:
			c.record(p, found(toolAdded, nil, p.after, "added"))
		default:
			c.record(p, c.tool(p)...)
		}
	}
	return c.diff()
}

func toolsByName(l *List) map[string][]Tool {
	groups := map[string][]Tool{}
	for _, tool := range l.tools() {
		groups[tool.Name] = append(groups[tool.Name], tool)
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b Tool) int {
			return cmp.Or(bytes.Compare(a.Hash[:], b.Hash[:]), bytes.Compare(a.Raw, b.Raw))
		})
	}
	return groups
}

func trees(tools []Tool) []*value {
	values := make([]*value, len(tools))
	for i, tool := range tools {
		values[i] = tool.tree()
	}
	return values
}

// compareSameName compares the tools that have one name in both lists: nearly always one on each side.
func (c *comparison) compareSameName(was, is []*value) {
	distinct := func(tools []*value) []*value { return slices.CompactFunc(slices.Clone(tools), same) }
	pairs := differingPairs(distinct(was), distinct(is))
	if len(pairs) == 0 {
		p := pair{was[0], is[0]}
		c.record(p, found(respelled, p.before, p.after, "is listed a different number of times"))
	}
	for _, p := range pairs {
		switch {
		case p.after == nil:
			c.record(p, found(toolRemoved, p.before, nil, "one of its definitions was removed"))
		case p.before == nil:
			c.record(p, found(toolShadowed, nil, p.after, "another tool now has the same name"))
		default:
			c.record(p, c.tool(p)...)
		}
	}
}

// CompareJSON says what changed between any two JSON values, such as a
// server's instructions or its card. Either may be empty, for no value. The
// severity is [None], [Noise] or [Wording], and text is flagged as a tool's is.
func CompareJSON(before, after json.RawMessage) Diff {
	var p pair
	if len(before) > 0 {
		p.before = parseLeniently(before)
	}
	if len(after) > 0 {
		p.after = parseLeniently(after)
	}
	var c comparison
	if !same(p.before, p.after) {
		c.recordAs("", p, append(compareValues(p), overridden(p, false)...))
	}
	return c.diff()
}

func (c *comparison) record(tool pair, findings ...finding) {
	c.recordAs(readable(either(tool.after, tool.before).get("name").text()), tool, findings)
}

// maxDetails bounds the details of one tool.
const maxDetails = 200

// recordAs flags the findings about two values that differ, and keeps them as details.
func (c *comparison) recordAs(tool string, whole pair, findings []finding) {
	findings = c.scanner.flag(whole, findings)
	if len(findings) == 0 {
		findings = []finding{found(respelled, whole.before, whole.after, "written another way")}
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return b.severity().rank() - a.severity().rank() })
	// Findings may overlap, and each repeats the name and its path, so their size is bounded as well as their number.
	room := 4*(whole.before.size()+whole.after.size()) + 4096
	for i, f := range findings {
		path := either(f.after, f.before).pointer()
		room -= f.before.size() + f.after.size() + len(tool) + len(path)
		folded := (i == maxDetails || room < 0) && i < len(findings)-1
		if folded {
			f.pair, path = whole, either(whole.after, whole.before).pointer()
			for _, rest := range findings[i+1:] {
				f.flags = union(f.flags, rest.flags)
			}
		}
		c.phrases = append(c.phrases, f.phrase)
		c.details = append(c.details, Detail{
			Tool: tool, Path: path, Reason: f.reason, Severity: f.severity(),
			Flags: union(f.flags, nil), Before: f.before.bytes(), After: f.after.bytes(),
		})
		if folded {
			return
		}
	}
}

func (c *comparison) diff() Diff {
	d := Diff{Severity: None, Flags: []Flag{}, Summary: summarize(c.details, c.phrases), Details: append([]Detail{}, c.details...)}
	for _, detail := range d.Details {
		d.Flags = union(d.Flags, detail.Flags)
		if !d.Severity.AtLeast(detail.Severity) {
			d.Severity = detail.Severity
		}
	}
	slices.SortStableFunc(d.Details, func(a, b Detail) int { return strings.Compare(a.Tool, b.Tool) })
	return d
}

// renameKey returns something that a thing keeps when it is renamed, or "".
type renameKey func(*value) string

var toolRenameKeys = []renameKey{
	func(tool *value) string { return bareName(tool.get("name").text()) },
	func(tool *value) string {
		if tool.get("description").blank() {
			return ""
		}
		return hashKey(tool.get("description")) + hashKey(tool.get("inputSchema"))
	},
	func(tool *value) string { return tool.get("description").text() },
	func(tool *value) string {
		if len(tool.get("inputSchema").get("properties").members()) < 2 && !tool.get("description").blank() {
			return "" // unrelated tools often share so small a schema
		}
		if tool.get("inputSchema").get("properties").blank() {
			return ""
		}
		return hashKey(tool.get("inputSchema"))
	},
}

func hashKey(v *value) string {
	if v == nil {
		return ""
	}
	sum := v.hash()
	return string(sum[:])
}

// bareName makes per_page, perPage and Per-Page alike.
func bareName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// renames pairs what is gone with what is fresh wherever a renameKey, tried in
// order, fits exactly one of each. The rest is returned without a partner.
func renames(gone, fresh []*value, renameKeys []renameKey) []pair {
	var pairs []pair
	taken := map[*value]bool{}
	for _, clueOf := range renameKeys {
		if len(gone) == len(pairs) || len(fresh) == len(pairs) {
			break
		}
		group := func(values []*value) map[string][]*value {
			groups := map[string][]*value{}
			for _, v := range values {
				if key := clueOf(v); key != "" && !taken[v] {
					groups[key] = append(groups[key], v)
				}
			}
			return groups
		}
		was, is := group(gone), group(fresh)
		for _, v := range gone {
			if key := clueOf(v); !taken[v] && len(was[key]) == 1 && len(is[key]) == 1 {
				pairs = append(pairs, pair{v, is[key][0]})
				taken[v], taken[is[key][0]] = true, true
			}
		}
	}
	for _, v := range gone {
		if !taken[v] {
			pairs = append(pairs, pair{v, nil})
		}
	}
	for _, v := range fresh {
		if !taken[v] {
			pairs = append(pairs, pair{nil, v})
		}
	}
	return pairs
}
