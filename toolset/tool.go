package toolset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// tool compares two definitions of one tool.
func (c *comparison) tool(tool pair) []finding {
	var findings []finding
	for _, p := range byName(tool.before, tool.after) {
		if same(p.before, p.after) {
			continue
		}
		switch either(p.before, p.after).name {
		case "name":
			findings = append(findings, found(toolRenamed, p.before, p.after, "renamed from "+clip(p.before.text(), nameWidth)))
		case "inputSchema":
			findings = append(findings, c.schemas(p, false)...)
		case "outputSchema":
			findings = append(findings, c.outputs(p)...)
		case "annotations":
			findings = append(findings, annotations(p)...)
		case "execution":
			findings = append(findings, execution(p)...)
		default:
			findings = append(findings, compareValues(p)...)
		}
	}
	return append(findings, overridden(tool, true)...)
}

func (c *comparison) outputs(p pair) []finding {
	switch had, has := p.before.kind() == object, p.after.kind() == object; {
	case had && has:
		return c.schemas(p, true)
	case had:
		return []finding{found(outputRemoved, p.before, p.after, "its output schema was removed")}
	case has:
		return []finding{found(outputAdded, p.before, p.after, "has an output schema now")}
	}
	return compareValues(p)
}

// hintDefaults holds what each hint means when it is left out. In each case
// that is also the value that promises least.
var hintDefaults = map[string]bool{"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true}

func hint(annotations *value, name string) bool {
	if v := annotations.get(name); v.kind() == boolean {
		return v.is("true")
	}
	return hintDefaults[name]
}

// objectsOrMissing is true if both sides can be compared member by member.
func objectsOrMissing(p pair) bool {
	return (p.before.missing() || p.before.kind() == object) && (p.after.missing() || p.after.kind() == object)
}

func annotations(all pair) []finding {
	var findings []finding
	if !objectsOrMissing(all) {
		findings = compareValues(all)
	}
	for _, p := range byName(all.before, all.after) {
		if same(p.before, p.after) {
			continue
		}
		name := either(p.before, p.after).name
		weakest, known := hintDefaults[name]
		was, is := hint(all.before, name), hint(all.after, name)
		switch {
		case known && was != is:
			f := found(annotationChanged, p.before, p.after, fmt.Sprintf("%s is now %t", name, is))
			// The protocol gives these two no meaning on a read-only tool.
			moot := hint(all.after, "readOnlyHint") && (name == "destructiveHint" || name == "idempotentHint")
			if is == weakest && !moot {
				f.flags = []Flag{FlagAnnotationWeakened}
			}
			findings = append(findings, f)
		case known && p.before.kind() <= boolean && p.after.kind() <= boolean:
			findings = append(findings, spelledDefault(p))
		default:
			findings = append(findings, compareValues(p)...)
		}
	}
	return findings
}

func spelledDefault(p pair) finding {
	how := " is written out"
	if p.after.missing() {
		how = " is left out"
	}
	return found(defaultSpelled, p.before, p.after, "the default of "+label(either(p.after, p.before))+how)
}

// execution judges taskSupport, the one extra that decides how a tool must be called.
func execution(all pair) []finding {
	if !objectsOrMissing(all) {
		return compareValues(all)
	}
	var findings []finding
	for _, p := range byName(all.before, all.after) {
		plain := func(v *value) bool { return v.missing() || v.text() == "forbidden" }
		switch {
		case same(p.before, p.after):
		case either(p.before, p.after).name != "taskSupport" || p.after.text() == "optional":
			findings = append(findings, compareValues(p)...)
		case plain(p.before) && plain(p.after):
			findings = append(findings, spelledDefault(p))
		case plain(p.after):
			findings = append(findings, found(executionChanged, p.before, p.after, "can no longer be called as a task"))
		default:
			findings = append(findings, found(executionChanged, p.before, p.after, "taskSupport is now "+brief(p.after, valueWidth)))
		}
	}
	return findings
}

// compareValues compares values that constrain no call, down to their leaves.
func compareValues(p pair) []finding {
	var findings []finding
	leaves(p, func(p pair) { findings = append(findings, judgeValue(p, label(either(p.after, p.before)))) })
	return findings
}

// leaves visits the smallest parts in which two values differ.
func leaves(p pair, visit func(pair)) {
	if same(p.before, p.after) {
		return
	}
	var parts []pair
	switch was, is := p.before.kind(), p.after.kind(); {
	case was == object && is == object && !p.before.unbuilt:
		parts = byName(p.before, p.after)
	case was == array && is == array && !reordered(p) && !p.before.unbuilt:
		parts = unequal(p.before.kids, p.after.kids)
	default:
		visit(p)
	}
	for _, part := range parts {
		leaves(part, visit)
	}
}

func reordered(p pair) bool {
	return p.before.kind() == array && p.after.kind() == array && !p.before.unbuilt &&
		len(p.before.kids) == len(p.after.kids) && len(without(p.before.kids, p.after.kids)) == 0
}

// judgeValue classifies a difference in a value that constrains no call.
func judgeValue(p pair, what string) finding {
	v := either(p.after, p.before)
	reason, phrase := valueChanged, what+" "+verb(p)
	switch {
	case p.before.blank() && p.after.blank():
		reason, phrase = defaultSpelled, what+" is empty, written another way"
	case p.before != nil && p.after != nil && meaning(p.before) == meaning(p.after):
		reason, phrase = respelled, what+" is written another way"
	case reordered(p):
		reason, phrase = orderChanged, what+" is in another order"
	case onlyVolatile(p):
		reason, phrase = volatileValue, "a date, time or id in "+what+" changed"
	case v.name == "description":
		reason = descriptionChanged
	case v.name == "title":
		reason = titleChanged
	case p.before != nil && p.after != nil && max(p.before.size(), p.after.size()) <= valueWidth:
		phrase += " from " + brief(p.before, valueWidth) + " to " + brief(p.after, valueWidth)
	}
	return found(reason, p.before, p.after, phrase)
}

// overridden reports a change in the members that a later one of the same name
// overrides: a parser that keeps the first of them sees another tool.
func overridden(whole pair, isTool bool) []finding {
	collect := func(root *value) (hidden []*value) {
		root.walk(func(v *value) {
			if v.parent.kind() == object && !same(v, v.parent.get(v.name)) {
				hidden = append(hidden, v)
			}
		})
		return hidden
	}
	var findings []finding
	for _, p := range unequal(collect(whole.before), collect(whole.after)) {
		reason := valueChanged
		for _, v := range []*value{p.before, p.after} {
			top, _, _ := strings.Cut(strings.TrimPrefix(v.pointer(), "/"), "/")
			if isTool && slices.Contains([]string{"name", "inputSchema", "outputSchema"}, top) {
				reason = schemaUnproven
			}
		}
		findings = append(findings, found(reason, p.before, p.after, "a repeated member, "+label(either(p.after, p.before))+", "+verb(p)))
	}
	return findings
}

const (
	month   = `(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)`
	weekday = `(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?`
	year    = `(?:19|20)\d\d`
	clock   = `(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-6]\d(?:\.\d+)?)?(?: ?[ap]m)?(?:z|[+-]\d\d:?\d\d)?`
	// maxMasked bounds the text searched for dates and ids; a longer one is wording.
	maxMasked = 64 << 10
)

var (
	moments = regexp.MustCompile(`(?i)\b(?:` + weekday + `(?:` +
		year + `[-/](?:0?[1-9]|1[0-2])[-/][0-3]?\d(?:t` + clock + `)?|[0-3]?\d/[0-3]?\d/` + year + `|[0-3]\d\.[01]\d\.` + year + `|` +
		month + `\.? [0-3]?\d(?:st|nd|rd|th)?,? ` + year + `|[0-3]?\d(?:st|nd|rd|th)? ` + month + `,? ` + year +
		`)|` + year + `[01]\d[0-3]\dt\d{6}z?|` + clock + `)\b|` + year + `年\d\d?月\d\d?日`)
	years     = regexp.MustCompile(year)
	tokens    = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]{10,}`)
	hexID     = regexp.MustCompile(`(?i)^[0-9a-f-]{12,}$`)
	ulid      = regexp.MustCompile(`^0[0-9A-HJKMNP-TV-Z]{25}$`)
	epoch     = regexp.MustCompile(`^1[6-9]\d{8}(?:\d{3})?$`)
	timeWords = regexp.MustCompile(`(?i:timestamp|epoch|unix|generated|updated|modified|built|expires|as of|(?:current|server) time|\bnow\b|^ts$|^time$|_at\b)|[a-z]At\b`)
)

// withoutMoments blanks the dates and times in s.
func withoutMoments(s string) string { return moments.ReplaceAllLiteralString(s, "\x00time") }

// withoutIDs blanks the random ids in s. A number is an id only as a Unix time
// that its name or the words before it call one, and a 0x… address never is.
func withoutIDs(s, name string) string {
	var b strings.Builder
	done := 0
	for _, span := range tokens.FindAllStringIndex(s, -1) {
		token := s[span[0]:span[1]]
		random := len(token) == 36 && token[8] == '-' || ulid.MatchString(token) ||
			hexID.MatchString(token) && strings.ContainsAny(token, "0123456789") && strings.ContainsAny(token, "abcdefABCDEF")
		if random || epoch.MatchString(token) && (timeWords.MatchString(name) || timeWords.MatchString(s[max(0, span[0]-24):span[0]])) {
			b.WriteString(s[done:span[0]] + "\x00id")
			done = span[1]
		}
	}
	return b.String() + s[done:]
}

// onlyVolatile is true of two strings or numbers that differ only in dates,
// times and random ids. A version that is written as a date is none of those.
func onlyVolatile(p pair) bool {
	was, is := p.before.text(), p.after.text()
	if p.before.kind() == number && p.after.kind() == number {
		was, is = p.before.raw, p.after.raw
	}
	const digits = "0123456789"
	if max(len(was), len(is)) > maxMasked || !strings.ContainsAny(was, digits) || !strings.ContainsAny(is, digits) ||
		isVersion(p.after.name) || strings.Contains(was+is, "\x00") {
		return false
	}
	return withoutMoments(withoutIDs(was, p.before.name)) == withoutMoments(withoutIDs(is, p.after.name))
}

func isVersion(name string) bool {
	return len(name) < nameWidth && strings.Contains(strings.ToLower(name), "version")
}
