package toolset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Widths, in characters.
const (
	summaryWidth = 300
	wantedWidth  = 140 // a summary takes no further phrase that would pass this
	nameWidth    = 64
	valueWidth   = 40
)

// summarize names the details that matter most, and counts the rest.
func summarize(details []Detail, phrases []string) string {
	if len(details) == 0 {
		return "no change"
	}
	// A flagged detail comes after the breaking ones and before all others.
	weight := func(d Detail) int {
		if d.Severity != Breaking && len(d.Flags) > 0 {
			return 2*Breaking.rank() - 1
		}
		return 2 * d.Severity.rank()
	}
	order := make([]int, len(details))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(weight(details[b])-weight(details[a]), strings.Compare(details[a].Tool, details[b].Tool))
	})
	if weight(details[order[0]]) > 2*Noise.rank() {
		order = slices.DeleteFunc(order, func(i int) bool { return weight(details[i]) == 2*Noise.rank() })
	}
	if spoken := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return phrases[i] == "" }); len(spoken) > 0 {
		order = spoken
	}
	line, tool, told := "", "", 0
	for _, i := range order {
		next := phrases[i]
		switch d := details[i]; {
		case d.Path == "" && (next == "added" || next == "removed"):
			next = clip(d.Tool, nameWidth) + " " + next
		case d.Tool != "" && d.Tool != tool:
			next = clip(d.Tool, nameWidth) + ": " + next
		}
		if told > 0 {
			if next = "; " + next; told == 3 || utf8.RuneCountInString(line+next) > wantedWidth {
				break
			}
		}
		line, tool, told = line+next, details[i].Tool, told+1
	}
	more := ""
	if rest := len(order) - told; rest == 1 {
		more = "; and 1 more change"
	} else if rest > 1 {
		more = fmt.Sprintf("; and %d more changes", rest)
	}
	return clip(line, summaryWidth-len(more)) + more
}

// clip returns s as at most width printable characters. What a reader could
// not see is written as an escape.
func clip(s string, width int) string {
	if start := s[:min(len(s), width+1)]; !strings.ContainsFunc(start, func(r rune) bool { return r < ' ' || r > '~' }) {
		if len(start) > width {
			return start[:width-1] + "…"
		}
		return start
	}
	var out []rune
	for _, r := range readable(s[:min(len(s), 4*width+4)]) {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			out = append(out, ' ')
		case !unicode.IsGraphic(r) || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r):
			out = append(out, []rune(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))...)
		default:
			out = append(out, r)
		}
		if len(out) > width {
			return string(out[:width-1]) + "…"
		}
	}
	return string(out)
}

// brief returns a value's JSON, clipped.
func brief(v *value, width int) string {
	if v.kind() == text && v.size() <= 16*width {
		return `"` + clip(v.text(), width-2) + `"`
	}
	return clip(strings.Join(strings.Fields(v.raw[:min(len(v.raw), 16*width)]), " "), width)
}

// listed names the first few of some things.
func listed(names []string, conjunction string) string {
	const few = 3
	shown := make([]string, min(len(names), few))
	for i := range shown {
		shown[i] = clip(names[i], nameWidth)
	}
	if len(names) > few {
		shown = append(shown, strconv.Itoa(len(names)-few)+" more")
	}
	if last := len(shown) - 1; last > 0 {
		return strings.Join(shown[:last], ", ") + " " + conjunction + " " + shown[last]
	}
	return strings.Join(shown, "")
}

var pointerToLabel = strings.NewReplacer("/", ".", "~1", "/", "~0", "~")

// label names a value by its place, as in annotations.title.
func label(v *value) string {
	path := strings.TrimPrefix(v.pointer(), "/")
	switch {
	case path != "":
		return clip(pointerToLabel.Replace(path), 2*nameWidth)
	case v.kind() == text:
		return "the text"
	}
	return "the document"
}

func verb(p pair) string {
	switch {
	case p.before == nil:
		return "was added"
	case p.after == nil:
		return "was removed"
	}
	return "changed"
}
