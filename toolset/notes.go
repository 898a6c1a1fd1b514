package toolset

import (
	"maps"
	"slices"
	"strings"
)

// notes compares descriptions, defaults and the like, wherever in a shape they stand.
func (w *schemaComparer) notes(old, now *shape, name string) []finding {
	if !w.spend(len(old.notes) + len(now.notes)) {
		return nil
	}
	sides := map[string][2][]*value{}
	for side, s := range []*shape{old, now} {
		seen := map[*value]bool{}
		for _, v := range s.notes {
			if lists := sides[v.name]; !seen[v] && w.spend(len(v.name)/32) {
				lists[side] = append(lists[side], v)
				sides[v.name], seen[v] = lists, true
			}
		}
	}
	var findings []finding
	for _, keyword := range slices.Sorted(maps.Keys(sides)) {
		was, is := sides[keyword][0], sides[keyword][1]
		if keyword == "default" && !w.output { // only the outermost is in force
			if p := (pair{old.note(keyword), now.note(keyword)}); !same(p.before, p.after) && w.spend((p.before.size()+p.after.size())/2) {
				findings = append(findings, w.defaults(p, name))
			}
			was, is = was[min(1, len(was)):], is[min(1, len(is)):]
		}
		for _, p := range differingPairs(was, is) {
			f, done := w.judged[p]
			if !done && w.spend((p.before.size()+p.after.size())/8) {
				f = judgeValue(p, "the "+clip(keyword, nameWidth)+" of "+w.subject(name))
				w.judged[p] = f
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// perRequest names the parameters whose default may be an id drawn anew at each start.
var perRequest = []string{"request", "idempot", "nonce", "trace", "correlation", "session", "uuid"}

func (w *schemaComparer) defaults(p pair, name string) finding {
	what, lone := "the default of "+w.subject(name), either(p.before, p.after)
	switch {
	case (p.before == nil || p.after == nil) && (lone.blank() || lone.is("false")): // what leaving a parameter out means anyway
		return found(defaultSpelled, p.before, p.after, what+", "+brief(lone, valueWidth)+", "+verb(p))
	case p.before == nil:
		return found(defaultStated, nil, p.after, what+" is now stated: "+brief(p.after, valueWidth))
	case p.after == nil:
		return found(defaultRemoved, p.before, nil, what+", "+brief(p.before, valueWidth)+", was removed")
	case equalityKey(p.before) == equalityKey(p.after):
		return found(respelled, p.before, p.after, what+" is written another way")
	}
	drawn := slices.ContainsFunc(perRequest, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
	if !isVersion(name) && onlyVolatile(p) && (drawn || differOnlyInDate(p)) {
		return found(volatileValue, p.before, p.after, "a date, time or id in "+what+" changed")
	}
	return found(defaultChanged, p.before, p.after, what+" changed from "+brief(p.before, valueWidth)+" to "+brief(p.after, valueWidth))
}

// differOnlyInDate is true of defaults that differ only in a date, as one that
// is computed from the clock does. A time of day alone is a setting.
func differOnlyInDate(p pair) bool {
	return years.MatchString(p.after.text()) && withoutTimestamps(p.before.text()) == withoutTimestamps(p.after.text())
}

// unreachedNotes finds the changed notes that the walk did not reach, such as
// those of an unused definition.
func unreachedNotes(schemas pair, findings []finding) []finding {
	told := map[*value]bool{}
	for _, f := range findings {
		told[f.before], told[f.after] = true, true
	}
	delete(told, schemas.before)
	delete(told, schemas.after)
	type note struct {
		name string
		sum  Hash
	}
	collect := func(schema *value) (notes []*value, set map[note]bool) {
		set = map[note]bool{}
		eachMember(schema, func(v *value) {
			if isNote(v) && !v.blank() {
				notes, set[note{v.name, v.hash()}] = append(notes, v), true
			}
		})
		return notes, set
	}
	was, wasSet := collect(schemas.before)
	is, isSet := collect(schemas.after)
	places := map[string]pair{}
	for _, v := range was {
		if !isSet[note{v.name, v.hash()}] && enclosing(v, told) == nil {
			places[v.pointer()] = pair{before: v}
		}
	}
	for _, v := range is {
		if !wasSet[note{v.name, v.hash()}] && enclosing(v, told) == nil {
			places[v.pointer()] = pair{places[v.pointer()].before, v}
		}
	}
	// Beside a real finding, a note that came or went belongs to a definition that did.
	alone := !highest(findings).AtLeast(Wording)
	var stray []finding
	for _, place := range slices.Sorted(maps.Keys(places)) {
		if p := places[place]; alone || p.before != nil && p.after != nil {
			stray = append(stray, judgeValue(p, label(either(p.after, p.before))))
		}
	}
	return stray
}
