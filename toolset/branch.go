package toolset

import (
	"crypto/sha256"
	"math/big"
	"slices"
	"unicode/utf8"
)

// branch is what one variant asks of the values of one group.
type branch struct {
	variant
	reader    *reader
	group     class
	low, high bound // on a number, or on the size of a string, array or object
	multiples []bound
	opaque    []constraint
	needs     []string // the required names, once read

	finite bool // it accepts only values, which the limits above have been applied to
	values []*value
	listed map[Hash]bool
	enumAt *value
}

// constraint is a keyword that is only compared for equality.
type constraint struct {
	at     *value
	key    Hash
	unsure bool // validators disagree on it, so taking it away may refuse more
}

var boundKeywords = map[class][2]string{
	numbers: {"minimum", "maximum"}, texts: {"minLength", "maxLength"},
	arrays: {"minItems", "maxItems"}, objects: {"minProperties", "maxProperties"},
}

func (r *reader) branch(v variant, group class) *branch {
	b := &branch{variant: v, reader: r, group: group}
	b.types &= group
	if group != numbers {
		b.low.n = new(big.Rat)
	}
	for _, at := range v.unread {
		b.opaque = append(b.opaque, constraint{at: at, key: r.unreadKey(at)})
	}
	for _, part := range v.parts {
		if r.spend(exactCost + len(part.children)) {
			b.readBounds(part)
			b.readOpaque(part)
		}
	}
	if b.types != numbers {
		b.low, b.high = b.low.whole(1), b.high.whole(-1)
	}
	b.readValues()
	return b
}

func (r *reader) unreadKey(at *value) Hash {
	key, done := r.unread[at]
	switch r.spend(1); {
	case done:
	case at == r.root:
		key = r.fingerprint(at.members()...)
	case at.name == "$ref" || at.name == "oneOf":
		key = r.fingerprint(at)
	default:
		key = equalityKey(at)
	}
	r.unread[at] = key
	return key
}

func (b *branch) readBounds(part *value) {
	names, bounded := boundKeywords[b.group]
	if !bounded {
		return
	}
	for side, sign := range []int{1, -1} {
		limit, at := []*bound{&b.low, &b.high}[side], part.get(names[side])
		given := []bound{{n: exact(at), at: at}}
		if exclusive := part.get([]string{"exclusiveMinimum", "exclusiveMaximum"}[side]); b.group == numbers {
			given[0].open = exclusive.is("true") // as draft-04 writes it
			given = append(given, bound{n: exact(exclusive), open: true, at: exclusive})
		}
		for _, next := range given {
			if next.tighter(*limit, sign) {
				*limit = next
			}
		}
	}
	if at := part.get("multipleOf"); b.group == numbers && at != nil && wellFormed(at) {
		b.multiples = append(b.multiples, bound{n: exact(at), at: at})
		if exact(at).IsInt() {
			b.types = integers
		}
	}
}

func (b *branch) readOpaque(part *value) {
	r := b.reader
	for _, member := range part.members() {
		k := keywords[member.name]
		if k.on&b.group == 0 || vacuous(member) {
			continue
		}
		if k.holds == noSchemas && !r.spend(member.size()/32) {
			return
		}
		// Draft-07 ignores these, and many of its validators do not.
		if r.legacy && k.modern {
			b.opaque = append(b.opaque, constraint{at: member, key: r.fingerprint(member), unsure: true})
		}
		if wellFormed(member) && (!k.opaque || b.understood(member)) {
			continue
		}
		shared := []*value{member}
		for _, name := range k.with {
			if other := part.get(name); other != nil {
				shared = append(shared, other)
			}
		}
		if member.name == "unevaluatedProperties" || member.name == "unevaluatedItems" {
			shared = part.members()
		}
		key := r.fingerprint(shared...)
		if member.name == "patternProperties" && len(shared) > 1 { // what is additional depends on what is declared
			for _, property := range part.get("properties").members() {
				r.spend(1)
				key = sha256.Sum256(appendSized(key[:], property.name))
			}
		}
		b.opaque = append(b.opaque, constraint{at: member, key: key})
	}
}

// understood is true of the cases in which an opaque keyword need not be.
func (b *branch) understood(member *value) bool {
	switch member.name {
	case "format":
		return b.group == numbers && !slices.Contains([]string{"int8", "int16", "int32", "uint8", "uint16", "uint32"}, member.text())
	case "unevaluatedProperties":
		return !b.reader.legacy && rest(member.parent) == member
	}
	return false
}

// rest returns the schema that a part gives to every member it does not declare.
func rest(part *value) *value {
	if !part.get("patternProperties").blank() {
		return nil
	}
	if additional := part.get("additionalProperties"); additional != nil {
		return additional
	}
	for _, name := range []string{"$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies"} {
		if part.get(name) != nil {
			return nil
		}
	}
	return part.get("unevaluatedProperties")
}

var groupOf = map[kind]class{null: nulls, boolean: booleans, number: numbers, text: texts, array: arrays, object: objects}

func (b *branch) readValues() {
	switch b.group {
	case nulls:
		b.keep([]*value{{raw: "null"}})
	case booleans:
		b.keep([]*value{{raw: "true"}, {raw: "false"}})
	}
	for _, part := range b.parts {
		for _, at := range []*value{part.get("enum"), part.get("const")} {
			if at == nil || !wellFormed(at) || !b.reader.spend(len(at.children)/4+at.size()/64) {
				continue
			}
			values := []*value{at}
			if at.name == "enum" {
				values = slices.Clone(at.children)
			}
			values = slices.DeleteFunc(values, func(v *value) bool { return groupOf[v.kind()] != b.group })
			// What admits cannot decide is left to equality.
			if len(values) > 0 && b.group&(arrays|objects) != 0 {
				b.opaque = append(b.opaque, constraint{at: at, key: b.reader.fingerprint(at)})
				continue
			}
			if b.group == numbers && slices.ContainsFunc(values, func(v *value) bool { return exact(v) == nil }) {
				for _, each := range b.parts {
					b.opaque = append(b.opaque, constraint{at: at, key: b.reader.outline(each).sum, unsure: true})
				}
				b.reader.spend(len(b.parts))
			}
			b.enumAt = at
			b.keep(values)
		}
	}
}

// keep limits the branch to those of the values that it admits.
func (b *branch) keep(values []*value) {
	kept := &branch{listed: map[Hash]bool{}}
	for _, v := range values {
		if b.admits(v) {
			kept.add(v)
		}
	}
	b.finite, b.values, b.listed = true, kept.values, kept.listed
	if b.group == numbers && !slices.ContainsFunc(b.values, func(v *value) bool { n := exact(v); return n == nil || !n.IsInt() }) {
		b.types = integers
	}
}

func (b *branch) add(v *value) {
	if sum := equalityKey(v); !b.listed[sum] {
		b.listed[sum], b.values = true, append(b.values, v)
	}
}

func (b *branch) absorb(other *branch) {
	for _, v := range other.values {
		b.add(v)
	}
	b.types |= other.types
	if b.enumAt != nil && b.enumAt.parent.parent.kind() == array {
		b.enumAt = b.enumAt.parent.parent // the list of alternatives
	}
}

// admits is true unless the branch, opaque constraints aside, refuses a scalar of its group.
func (b *branch) admits(v *value) bool {
	cost := 1 + v.size()/64
	if b.group == numbers {
		cost += exactCost * (1 + len(b.multiples))
	}
	if !b.reader.spend(cost) {
		return true
	}
	if b.finite {
		return b.listed[equalityKey(v)]
	}
	measure := bound{n: exact(v)}
	if v.kind() == text {
		measure.n = big.NewRat(int64(utf8.RuneCountInString(readable(v.text()))), 1)
	}
	if measure.n == nil {
		return true
	}
	return !measure.below(b.low) && !b.high.below(measure) && (b.types != integers || measure.n.IsInt()) &&
		!slices.ContainsFunc(b.multiples, func(m bound) bool { return !divides(m.n, measure.n) })
}

func divides(divisor, n *big.Rat) bool { return new(big.Rat).Quo(n, divisor).IsInt() }

// keyword returns the first part's keyword of that name.
func (b *branch) keyword(name string) *value {
	for _, part := range b.parts {
		if v := part.get(name); v != nil {
			return v
		}
	}
	return nil
}

// declared returns the schema of each property, in served order.
func (b *branch) declared() []*value {
	var all []*value
	seen := map[string]bool{}
	for _, part := range b.parts {
		members := part.get("properties").members()
		cost := 1
		for _, member := range members {
			cost += 1 + len(member.name)/32
		}
		if !b.reader.spend(cost) {
			return nil
		}
		slices.SortFunc(members, func(x, y *value) int { return x.index - y.index })
		for _, member := range members {
			if !seen[member.name] {
				seen[member.name], all = true, append(all, member)
			}
		}
	}
	return all
}

func (b *branch) required() []string {
	if b.needs != nil {
		b.reader.spend(len(b.needs) + b.keyword("required").size()/32)
		return b.needs
	}
	names := []string{}
	for _, part := range b.parts {
		items := part.get("required").items()
		if !b.reader.spend(1 + len(items) + part.get("required").size()/32) {
			return nil
		}
		for _, name := range items {
			if name.kind() == text {
				names = append(names, name.text())
			}
		}
	}
	slices.Sort(names)
	b.needs = slices.Compact(names)
	return b.needs
}

// gather returns the shape of the schemas that pick finds, one in each part at most.
func (b *branch) gather(pick func(part *value) *value) *shape {
	var nodes []*value
	for _, part := range b.parts {
		if !b.reader.spend(1) {
			break
		}
		if node := pick(part); node != nil {
			nodes = append(nodes, node)
		}
	}
	return b.reader.shape(nodes...)
}

func (b *branch) property(name string) *shape {
	return b.gather(func(part *value) *value {
		if node := part.get("properties").get(name); node != nil {
			return node
		}
		return rest(part)
	})
}

// positions returns the list that gives an array's first items a schema each.
func positions(part *value) *value {
	if items := part.get("items"); items.kind() == array {
		return items
	}
	return part.get("prefixItems")
}

// tupleLength is how many items have a schema of their own.
func (b *branch) tupleLength() (n int) {
	for _, part := range b.parts {
		n = max(n, len(positions(part).items()))
	}
	return n
}

func (b *branch) item(i int) *shape {
	return b.gather(func(part *value) *value {
		switch first := positions(part).items(); {
		case i < len(first):
			return first[i]
		case part.get("items").kind() == array:
			return part.get("additionalItems")
		}
		return part.get("items")
	})
}
