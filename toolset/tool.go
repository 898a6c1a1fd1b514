package toolset

import (
	"fmt"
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
			findings = append(findings, slices.Concat(c.schemas(p, false), newlyInvalidHeader(p))...)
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
		parts = differingPairs(p.before.children, p.after.children)
	default:
		visit(p)
	}
	for _, part := range parts {
		leaves(part, visit)
	}
}

func reordered(p pair) bool {
	return p.before.kind() == array && p.after.kind() == array && !p.before.unbuilt &&
		len(p.before.children) == len(p.after.children) && len(without(p.before.children, p.after.children)) == 0
}

// judgeValue classifies a difference in a value that constrains no call.
func judgeValue(p pair, what string) finding {
	v := either(p.after, p.before)
	reason, phrase := valueChanged, what+" "+verb(p)
	switch {
	case p.before.blank() && p.after.blank():
		reason, phrase = defaultSpelled, what+" is empty, written another way"
	case p.before != nil && p.after != nil && equalityKey(p.before) == equalityKey(p.after):
		reason, phrase = respelled, what+" is written another way"
	case reordered(p):
		reason, phrase = orderChanged, what+" is in another order"
	case everyLeaf(p, onlyVolatile):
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
	for _, p := range differingPairs(collect(whole.before), collect(whole.after)) {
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
