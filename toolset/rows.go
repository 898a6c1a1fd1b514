package toolset

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Limits of one table of a View.
const (
	maxRows     = 500
	maxRowDepth = 8
	viewSteps   = 50_000
)

// table flattens one schema.
type table struct {
	*reader
	rows      []Parameter
	inside    map[*value]bool // the properties that enclose the next row
	truncated bool
}

func (v *View) rows(schema *value) []Parameter {
	t := table{reader: newReader(schema, &budget{steps: viewSteps + schema.size()/4}), inside: map[*value]bool{}}
	t.expandRows(t.top(), "", 0)
	v.Truncated = v.Truncated || t.truncated || t.steps < 0
	return t.rows
}

// itemsOf returns the shape of any item of the arrays that s accepts, or nil.
func (t *table) itemsOf(s *shape) *shape {
	items := &shape{reader: t.reader}
	for _, b := range s.of(arrays) {
		for i := 0; i <= b.tupleLength() && t.spend(len(b.parts)); i++ {
			if item := b.item(i); item.at() != nil {
				items.or(item)
			}
		}
	}
	if len(items.variants) == 0 {
		return nil
	}
	return items
}

func (t *table) expandRows(s *shape, name string, depth int) {
	type member struct {
		at       *value
		shape    *shape
		required int // in how many alternatives
	}
	var members []*member
	named := map[string]*member{}
	for _, b := range s.of(objects) {
		needs := nameSet(b.required())
		for _, at := range b.declared() {
			m := named[at.name]
			if m == nil {
				m = &member{at: at, shape: &shape{reader: t.reader}}
				named[at.name], members = m, append(members, m)
			}
			if m.shape.or(b.property(at.name)); needs[at.name] {
				m.required++
			}
		}
	}
	if slices.ContainsFunc(members, func(m *member) bool { return t.inside[m.at] }) {
		return // a recursive type, whose rows stand above
	}
	for _, m := range members {
		row := t.row(m.shape)
		row.Name, row.Required = readable(dotted(name, m.at.name)), m.required == len(s.of(objects))
		if len(t.rows) == maxRows || depth >= maxRowDepth || t.steps < 0 {
			t.truncated = true
			return
		}
		t.rows = append(t.rows, row)
		t.inside[m.at] = true
		t.expandRows(m.shape, dotted(name, m.at.name), depth+1)
		delete(t.inside, m.at)
	}
	if items := t.itemsOf(s); items != nil && depth <= maxRowDepth {
		t.expandRows(items, name+"[]", depth+strings.Count(name[max(0, len(name)-2):], "[]"))
	}
}

func (t *table) row(s *shape) Parameter {
	row := Parameter{Type: t.typeWords(s, 0), Description: readable(s.note("description").text()), Default: compact(s.note("default"))}
	if items := t.itemsOf(s); items != nil && s.types()&^nulls == arrays {
		s = items
	}
	enumerated, open := false, false
	for _, group := range groups {
		for _, b := range s.of(group) {
			enumerated, open = enumerated || b.enumAt != nil, open || !b.finite
			for _, v := range b.values {
				if t.spend(1+v.size()/16) && (b.enumAt != nil || group != nulls) {
					row.Enum = append(row.Enum, compact(v))
				}
			}
		}
	}
	if open || !enumerated {
		row.Enum = nil
	}
	t.spend((len(row.Description) + len(row.Default)) / 16)
	return row
}

func (t *table) typeWords(s *shape, depth int) string {
	types := s.types()
	for _, b := range s.of(numbers) {
		if declared, _ := typesOf(b.keyword("type")); declared&numbers == numbers && b.finite {
			types |= numbers // its values happen to be whole
		}
	}
	words := types.words()
	items := t.itemsOf(s)
	if items == nil && types == everything && slices.ContainsFunc(s.of(objects), func(b *branch) bool { return len(b.declared()) > 0 }) {
		return "object"
	}
	if items != nil && types == everything {
		words = []string{"array"}
	}
	if i := slices.Index(words, "array"); i >= 0 && items != nil && depth < 3 {
		if inner := t.typeWords(items, depth+1); strings.Contains(inner, " or ") {
			words[i] += " of (" + inner + ")"
		} else if inner != "any" {
			words[i] += " of " + inner
		}
	}
	return strings.Join(words, " or ")
}

func compact(v *value) string {
	var out bytes.Buffer
	if v == nil || json.Compact(&out, v.bytes()) != nil {
		return ""
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}
