package toolset

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// Finding is something suspicious in a list or value as it stands.
type Finding struct {
	Flag Flag   `json:"flag"` // agent-instruction, hidden-text or secret-request
	Tool string `json:"tool"` // empty outside a list
	Path string `json:"path"` // a JSON pointer within the tool or value
	// Excerpt is at most 200 characters of the string or member name at Path,
	// round what earned the flag. Hidden characters are kept, NUL among them.
	Excerpt string `json:"excerpt"`
}

const (
	excerptLength = 200 // characters
	excerptLead   = 60  // how many of them stand before a hidden stretch
	// findingsRoom bounds the bytes of one flag's findings. The first always fits.
	findingsRoom = 128 << 10
)

// Findings returns what is suspicious in the list as it stands, by tool as
// served, with one finding for each flag and path. It is never nil. A list
// with hundreds of findings of one flag gives only the first of them.
func (l *List) Findings() []Finding {
	c := newCollector(l)
	for _, tool := range l.tools() {
		c.collect(tool.Name, tool.tree())
	}
	return c.findings
}

// FindingsJSON is [List.Findings] for any JSON value, such as a server's
// instructions or its card. An empty raw has none.
// It cannot know which tools are the server's own; [List.FindingsBeside] can.
func FindingsJSON(raw json.RawMessage) []Finding { return (*List)(nil).FindingsBeside(raw) }

// FindingsBeside is [FindingsJSON] for a value that is served beside the list,
// so that a tool which it names and the list lacks is someone else's.
func (l *List) FindingsBeside(raw json.RawMessage) []Finding {
	c := newCollector(l)
	if len(raw) > 0 {
		c.collect("", parseLeniently(raw))
	}
	return c.findings
}

type collector struct {
	scanner  scanner
	findings []Finding
	used     map[Flag]int // of findingsRoom
}

func newCollector(l *List) *collector {
	return &collector{scanner: newScanner(nil, l), findings: []Finding{}, used: map[Flag]int{}}
}

func (c *collector) collect(tool string, root *value) {
	first := len(c.findings)
	eachString(root, func(s jsonString) {
		var seen []Flag
		for _, m := range c.scanner.suspicions(s) {
			if c.used[m.flag] > findingsRoom || slices.Contains(seen, m.flag) {
				continue
			}
			seen = append(seen, m.flag)
			path := s.at.pointer()
			if slices.ContainsFunc(c.findings[first:], func(f Finding) bool { return f.Flag == m.flag && f.Path == path }) {
				continue
			}
			f := Finding{m.flag, tool, path, strings.Clone(excerpt(s.text, m))}
			c.findings = append(c.findings, f)
			c.used[m.flag] += len(f.Tool) + len(f.Path) + excerptLength
		}
	})
}

// excerpt returns a flagged sentence, or a hidden stretch with the text round it.
func excerpt(text string, m mark) string {
	start, end := m.start, m.end
	if m.flag == FlagHiddenText {
		end = len(text)
		for range excerptLead {
			_, size := utf8.DecodeLastRuneInString(text[:start])
			start -= size
		}
	}
	return firstRunes(text[start:end], excerptLength)
}

func firstRunes(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

// Span is a stretch of a text that earns a flag: text[Start:End].
type Span struct {
	Flag       Flag
	Start, End int
}

// Spans says where in a text its flags sit, in order of Start; spans may
// overlap. A hidden-text span is no wider than what is hidden: a run of
// invisible characters, one lookalike letter, a comment. Spans knows nothing of
// the list that the text is from, so it may give more than a comparison does,
// such as a new-url span for a link that is not new.
func Spans(text string) []Span {
	s := scanner{own: ownNames{tools: []Tool{{}}}} // a list that names no tool
	var spans []Span
	for _, m := range s.marks(jsonString{text: text, at: &value{raw: `""`}}) {
		spans = append(spans, Span{m.flag, m.start, m.end})
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	return slices.Compact(spans)
}
