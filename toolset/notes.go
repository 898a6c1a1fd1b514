package toolset

import (
	"maps"
	"slices"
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
				findings = append(findings, w.defaults(p, old, name))
			}
			was, is = was[min(1, len(was)):], is[min(1, len(is)):]
		}
		for _, p := range differingPairs(was, is) {
			f, done := w.judged[p]
			if !done && w.spend((p.before.size()+p.after.size())/8) {
				if keyword == headerKeyword && !w.output && p.after != nil {
					f = judgeHeader(p, w.subject(name))
				} else {
					f = judgeValue(p, "the "+clip(keyword, nameWidth)+" of "+w.subject(name))
				}
				w.judged[p] = f
			}
			findings = append(findings, f)
		}
	}
	return findings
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
