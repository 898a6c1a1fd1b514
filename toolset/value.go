package toolset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// value is a parsed JSON value that knows its place. A nil *value is an absent
// one, and every method but hash accepts it.
type value struct {
	raw      string
	name     string   // in an object
	index    int      // among the parent's children, as served
	children []*value // members are sorted by name; repeats keep their order
	parent   *value
	sum      *Hash
	unbuilt  bool // a container too deep to have children
}

type kind byte

const (
	absent kind = iota
	null
	boolean
	number
	text
	array
	object
)

func (v *value) kind() kind {
	if v == nil {
		return absent
	}
	switch v.raw[0] {
	case 'n':
		return null
	case 't', 'f':
		return boolean
	case '"':
		return text
	case '[':
		return array
	case '{':
		return object
	}
	return number
}

func (v *value) is(literal string) bool { return v != nil && v.raw == literal }

// missing is true of a value that is absent or null.
func (v *value) missing() bool { return v.kind() <= null }

// blank is true of a value that says nothing: missing, "", [] or {}.
func (v *value) blank() bool {
	return v.missing() || v.is(`""`) || v.kind() >= array && len(v.children) == 0 && !v.unbuilt
}

// text returns a string's content, and "" for any other value.
func (v *value) text() string {
	if v.kind() != text {
		return ""
	}
	return unquote(v.raw)
}

func (v *value) bytes() json.RawMessage {
	if v == nil {
		return nil
	}
	return json.RawMessage(v.raw)
}

func (v *value) size() int {
	if v == nil {
		return 0
	}
	return len(v.raw)
}

// get returns the last member of that name, the one that most parsers keep.
func (v *value) get(name string) *value {
	if v.kind() != object {
		return nil
	}
	i := sort.Search(len(v.children), func(i int) bool { return v.children[i].name > name })
	if i == 0 || v.children[i-1].name != name {
		return nil
	}
	return v.children[i-1]
}

// members returns an object's members by name, without the overridden repeats.
func (v *value) members() []*value {
	if v.kind() != object {
		return nil
	}
	kept := make([]*value, 0, len(v.children))
	for i, child := range v.children {
		if i+1 == len(v.children) || v.children[i+1].name != child.name {
			kept = append(kept, child)
		}
	}
	return kept
}

func (v *value) items() []*value {
	if v.kind() != array {
		return nil
	}
	return v.children
}

// walk visits v and all that it holds, overridden members included.
func (v *value) walk(visit func(*value)) {
	if v == nil {
		return
	}
	visit(v)
	for _, child := range v.children {
		child.walk(visit)
	}
}

// maxPointer bounds a detail's path, which repeats the names of its ancestors.
const maxPointer = 1024

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// pointer returns v's JSON pointer or, if that is too long, an ancestor's.
func (v *value) pointer() string {
	var line []*value
	for ; v != nil && v.parent != nil; v = v.parent {
		line = append(line, v)
	}
	steps, size := append(make([]string, 0, len(line)+1), ""), 0
	for _, step := range slices.Backward(line) {
		name := step.name
		if step.parent.kind() == array {
			name = strconv.Itoa(step.index)
		}
		if size+len(name) > maxPointer {
			break
		}
		name = pointerEscapes.Replace(readable(name))
		steps, size = append(steps, name), size+1+len(name)
	}
	return strings.Join(steps, "/")
}

// hash is the value's identity. It is stored, so its construction is fixed: a
// tag, then a scalar's text or each child in turn, a container child as its own hash.
func (v *value) hash() Hash {
	if v.sum != nil {
		return *v.sum
	}
	if v.kind() < array || v.unbuilt {
		v.sum = new(Hash(sha256.Sum256(v.appendLeaf(nil))))
		return *v.sum
	}
	buf := append(make([]byte, 0, 256), v.raw[0])
	for _, child := range v.children {
		if v.kind() == object {
			buf = appendSized(buf, child.name)
		}
		if child.kind() < array {
			buf = child.appendLeaf(buf)
		} else {
			sum := child.hash()
			buf = append(append(buf, '#'), sum[:]...)
		}
	}
	v.sum = new(Hash(sha256.Sum256(buf)))
	return *v.sum
}

func (v *value) appendLeaf(buf []byte) []byte {
	if v.kind() == text {
		return appendSized(append(buf, '"'), v.text())
	}
	return appendSized(append(buf, '='), v.raw)
}

func appendSized(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

// same reports whether two values have one identity, or are both absent.
func same(a, b *value) bool {
	if a == nil || b == nil {
		return a == b
	}
	return (a.sum == nil || b.sum == nil) && a.raw == b.raw || a.hash() == b.hash()
}

// either returns the first value that is present.
func either(a, b *value) *value {
	if a != nil {
		return a
	}
	return b
}

// pair is one thing before and after a change; a side may be absent.
type pair struct{ before, after *value }

// byName pairs the members of two objects, in order of name.
func byName(before, after *value) []pair {
	var pairs []pair
	for _, member := range before.members() {
		pairs = append(pairs, pair{member, after.get(member.name)})
	}
	for _, member := range after.members() {
		if before.get(member.name) == nil {
			pairs = append(pairs, pair{nil, member})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int {
		return strings.Compare(either(a.before, a.after).name, either(b.before, b.after).name)
	})
	return pairs
}

// without returns the values of a that are left once each of b has cancelled one equal to it.
func without(a, b []*value) []*value {
	count := make(map[Hash]int, len(b))
	for _, v := range b {
		count[v.hash()]++
	}
	var left []*value
	for _, v := range a {
		if sum := v.hash(); count[sum] > 0 {
			count[sum]--
		} else {
			left = append(left, v)
		}
	}
	return left
}

// byPosition pairs two lists by position.
func byPosition(before, after []*value) []pair {
	pairs := make([]pair, max(len(before), len(after)))
	for i, v := range before {
		pairs[i].before = v
	}
	for i, v := range after {
		pairs[i].after = v
	}
	return pairs
}

// differingPairs pairs, in turn, the values that the other list has no equal of.
func differingPairs(before, after []*value) []pair {
	return byPosition(without(before, after), without(after, before))
}
