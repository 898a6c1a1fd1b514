package toolset

import (
	"slices"
	"strings"
)

// reserveSteps is shared by all schemas of a comparison, on top of an allowance
// that each has for its size.
const reserveSteps = 500_000

// schemaComparer compares two schemas. An input is safe if it still accepts all that it
// did; an output, if it allows nothing new. What cannot be shown safe is breaking.
type schemaComparer struct {
	*budget
	patterns *patternProver
	output   bool
	compared map[[2]*shape]*shapeComparison
	judged   map[pair]finding // notes, which many parameters may share
	order    [][2]*shape      // of compared
	depth    int
	trials   int // how many callers may yet throw the findings away
}

// shapeComparison is one comparison of two shapes. A recursive schema meets it again
// before it is done, and then assumes that it finds nothing.
type shapeComparison struct {
	findings      []finding
	done, assumed bool
}

func (c *comparison) schemas(p pair, output bool) []finding {
	allowance := (p.before.size()+p.after.size())/2 + 100
	b := &budget{steps: allowance + c.reserve}
	w := schemaComparer{budget: b, patterns: &c.patterns, output: output, compared: map[[2]*shape]*shapeComparison{}, judged: map[pair]finding{}}
	old, now := newReader(p.before, b), newReader(p.after, b)
	findings := w.shapes(old.top(), now.top(), "")
	if (old.ambiguous || now.ambiguous) && highest(findings) != Breaking { // it must be safe on both readings
		was, is := newReader(p.before, b), newReader(p.after, b)
		was.strict, is.strict = true, true
		findings = append(findings, onlyBreaking(w.shapes(was.top(), is.top(), ""))...)
	}
	c.reserve = max(0, min(c.reserve, b.steps))
	if b.steps < 0 {
		b.steps, findings = allowance, nil
		if old.legacy != now.legacy || old.fingerprint(p.before.members()...) != now.fingerprint(p.after.members()...) || b.steps < 0 {
			findings = []finding{found(schemaUnproven, p.before, p.after, w.subject("")+" changed, and is too intricate to compare")}
		}
	}
	findings = append(findings, unreachedNotes(p, findings)...)
	if len(findings) == 0 {
		leaves(p, func(p pair) { findings = append(findings, equivalent(p)) })
	}
	return findings
}

// top reads the whole schema. One that is not an object says nothing.
func (r *reader) top() *shape {
	if r.root.kind() != object {
		return r.shape()
	}
	return r.shape(r.root)
}

// leastCounts are the keywords whose default is 0.
var leastCounts = []string{"minLength", "minItems", "minProperties"}

// equivalent describes a difference between schemas that mean the same.
func equivalent(p pair) finding {
	v := either(p.after, p.before)
	switch lone := p.before.missing() || p.after.missing(); {
	case reordered(p):
		return found(orderChanged, p.before, p.after, label(v)+" is in another order")
	case lone && v.name != "const" && (v.blank() || v.kind() == boolean || v.is("0") && slices.Contains(leastCounts, v.name)):
		return spelledDefault(p)
	case v.parent.parent == nil && v.kind() != object && !v.blank():
		return judgeValue(p, label(v)) // it is no schema
	}
	return found(respelled, p.before, p.after, label(v)+" "+verb(p)+", to the same effect")
}

// enclosing returns v or its nearest ancestor that is a key of set.
func enclosing[T any](v *value, set map[*value]T) *value {
	for ; v != nil; v = v.parent {
		if _, ok := set[v]; ok {
			return v
		}
	}
	return nil
}

// subject words a dotted name, which is empty for the whole schema.
func (w *schemaComparer) subject(name string) string {
	switch {
	case w.output:
		return strings.TrimSpace("output " + clip(name, nameWidth))
	case name == "":
		return "input"
	}
	return clip(name, nameWidth)
}

func dotted(parent, name string) string {
	if parent != "" || name == "" {
		name = parent + "." + name
	}
	return name[:min(len(name), 8*nameWidth)]
}

func (w *schemaComparer) shapes(old, now *shape, name string) []finding {
	if !w.spend(1+len(old.nodes)) || identical(old, now) {
		return nil
	}
	key := [2]*shape{old, now}
	if v := w.compared[key]; v != nil {
		v.assumed = v.assumed || !v.done
		w.spend(len(v.findings))
		return v.findings
	}
	if w.depth >= maxNesting {
		w.steps = -1
		return nil
	}
	v, start := new(shapeComparison), len(w.order)
	w.compared[key], w.order = v, append(w.order, key)
	w.depth++
	findings := append(w.values(old, now, name), w.notes(old, now, name)...)
	w.depth--
	v.findings, v.done = distinct(findings), true
	w.spend(len(findings))
	if v.assumed && len(findings) > 0 && w.trials > 0 {
		// What was concluded from a false assumption must not outlive a trial.
		for _, later := range w.order[start+1:] {
			delete(w.compared, later)
		}
		w.order = w.order[:start+1]
	}
	return v.findings
}

func identical(old, now *shape) bool {
	return slices.EqualFunc(old.nodes, now.nodes, func(a, b *value) bool {
		return old.reader.legacy == now.reader.legacy && a.hash() == b.hash() && !old.reader.outline(a).hasRefs
	})
}

// distinct drops repeats: alternatives and references reach one change many times.
func distinct(findings []finding) []finding {
	type key struct {
		Reason
		pair
	}
	seen := map[key]bool{}
	return slices.Clip(slices.DeleteFunc(findings, func(f finding) bool {
		repeat := seen[key{f.reason, f.pair}]
		seen[key{f.reason, f.pair}] = true
		return repeat
	}))
}

// values compares what two shapes accept.
func (w *schemaComparer) values(old, now *shape, name string) []finding {
	var findings []finding
	var lost, gained bool
	for _, group := range groups {
		if name == "" && !w.output && group != objects {
			continue // a call's arguments are always an object
		}
		was, is := old.withOverlapsResolved(group), now.withOverlapsResolved(group)
		if group == nulls && len(was) > 0 && len(is) > 0 {
			// "nullable" is null to some validators and not to others.
			plain := func(b *branch) bool { return !b.openAPI }
			lost = lost || slices.ContainsFunc(was, plain) && !slices.ContainsFunc(is, plain)
			if !slices.ContainsFunc(was, plain) || !slices.ContainsFunc(is, plain) {
				continue
			}
			was, is = slices.DeleteFunc(slices.Clone(was), func(b *branch) bool { return b.openAPI }),
				slices.DeleteFunc(slices.Clone(is), func(b *branch) bool { return b.openAPI })
		}
		switch {
		case len(was) > 0 && len(is) > 0:
			findings = append(findings, w.alternatives(pair{old.at(), now.at()}, was, is, name)...)
		case len(was) > 0:
			lost = true
		case len(is) > 0:
			gained = true
		}
	}
	if !lost && !gained {
		return findings
	}
	at := pair{old.at(), now.at()}
	if types := (pair{at.before.get("type"), at.after.get("type")}); types.before != nil && types.after != nil && !same(types.before, types.after) {
		at = types
	}
	narrowed := lost && (!w.output || !gained)
	phrase := w.subject(name) + " changed from " + old.types().String() + " to " + now.types().String()
	if old.types() == now.types() {
		phrase = w.subject(name) + ` allows null only by "nullable" now`
	}
	return append(findings, finding{reason: w.reason(ofType, narrowed), pair: at, phrase: phrase})
}

// alternatives compares the branches of one group. Each of an input's old
// branches, or of an output's new ones, must fit into one on the other side.
func (w *schemaComparer) alternatives(at pair, was, is []*branch, name string) []finding {
	known := map[string]bool{}
	for _, b := range was {
		for _, property := range b.declared() {
			known[property.name] = true
		}
	}
	if len(was) == 1 && len(is) == 1 {
		return w.branches(was[0], is[0], name, known)
	}
	inner, outer := was, is
	if w.output {
		inner, outer = is, was
	}
	try := func(a, b *branch) []finding {
		w.trials++
		defer func() { w.trials-- }()
		if w.output {
			a, b = b, a
		}
		return w.branches(a, b, name, known)
	}
	var findings []finding
	var misfits []fit
	used := map[*branch]bool{}
	for i, a := range inner {
		best := w.bestFit(outer, i, func(b *branch) []finding { return try(a, b) })
		switch {
		case highest(best.findings) != Breaking:
			findings, used[best.branch] = append(findings, best.findings...), true
		case !coveredByUnion(a, outer):
			misfits = append(misfits, best)
		}
	}
	change := func(narrowed bool) finding {
		how := " has a new alternative"
		if narrowed {
			how = " lost an alternative"
		}
		return finding{reason: w.reason(ofType, narrowed), pair: at, phrase: w.subject(name) + how}
	}
	for _, misfit := range misfits {
		if used[misfit.branch] && len(inner) > len(outer) {
			misfit.findings = []finding{change(!w.output)}
		}
		findings, used[misfit.branch] = append(findings, misfit.findings...), true
	}
	for _, b := range outer {
		if !used[b] && w.spend(1) && !coveredByUnion(b, inner) && !slices.ContainsFunc(inner, func(a *branch) bool { return len(try(a, b)) == 0 }) {
			return append(findings, change(w.output))
		}
	}
	return findings
}

// fit is a branch, and what differs if it is taken for another.
type fit struct {
	branch   *branch
	findings []finding
}

// bestFit tries the candidates, from the likeliest on, for the least difference.
func (w *schemaComparer) bestFit(candidates []*branch, likeliest int, try func(*branch) []finding) (best fit) {
	least := 0
	for i := range candidates {
		b := candidates[(likeliest+i)%len(candidates)]
		findings, cost := try(b), 0
		for _, f := range findings {
			if cost++; f.severity() == Breaking {
				cost += 1 << 16
			}
		}
		if i == 0 || cost < least {
			best, least = fit{b, findings}, cost
		}
		if !w.spend(1+4*len(findings)) || cost == 0 {
			break
		}
	}
	return best
}

// coveredByUnion is true if each value of a finite branch is in one or other of the rest.
func coveredByUnion(a *branch, rest []*branch) bool {
	return a.finite && !slices.ContainsFunc(a.values, func(v *value) bool {
		return !a.reader.spend(1) || !slices.ContainsFunc(rest, func(b *branch) bool {
			return b.admits(v) && len(unmatched(a, b)) == 0 && !slices.ContainsFunc(unmatched(b, a), func(c constraint) bool { return c.unsure })
		})
	})
}
