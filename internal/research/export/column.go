package export

import (
	"context"
	"iter"
	"time"

	"github.com/mcpmonitor/mcp-monitor/store"
)

// Type is what a column holds.
type Type string

// The types.
const (
	Text    Type = "text"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
	Time    Type = "time"
	List    Type = "list" // of text; a JSON array in CSV
	JSON    Type = "json" // a value in JSONL; its text in CSV and Parquet
)

// Column describes one column of a table.
type Column struct {
	Name     string
	Type     Type
	Nullable bool
	Meaning  string
	// Within names the object that holds the column in JSONL: robots_rule is
	// the member "rule" of "robots". It is empty for most.
	Within string
}

// cell is one value. Its column's type says which field holds it.
type cell struct {
	null    bool
	text    string
	json    []byte
	integer int64 // a Boolean is 0 or 1; a Time, microseconds since 1970
	number  float64
	list    []string
	// large is set in place of json for a change whose details are read a part at a time.
	large *store.BoundedChange
}

// row is what an encoder gets.
type row struct {
	// cells has the row's values, made on demand as JSONL may not need them.
	cells func() []cell
	// whole, if set, is the value whose own JSON is the row's line.
	whole any
}

// field is a column with the way to its value in an R.
type field[R any] struct {
	Column
	read func(*R) cell
}

// define completes a table from its fields and the source of its rows. If whole
// is set, an R's own JSON is its line in JSONL.
func define[R any](t Table, source func(*store.Snapshot, context.Context, store.Selection) iter.Seq2[R, error], whole bool, fields ...field[R]) *Table {
	for _, f := range fields {
		t.Columns = append(t.Columns, f.Column)
	}
	t.rows = func(ctx context.Context, snapshot *store.Snapshot, sel store.Selection) iter.Seq2[*row, error] {
		return func(yield func(*row, error) bool) {
			var (
				current R
				cells   = make([]cell, len(fields))
				filled  bool
			)
			r := row{cells: func() []cell {
				for i := 0; !filled && i < len(fields); i++ {
					cells[i] = fields[i].read(&current)
				}
				filled = true
				return cells
			}}
			if whole {
				r.whole = &current
			}
			for value, err := range source(snapshot, ctx, sel) {
				if current, filled = value, false; !yield(&r, err) {
					return
				}
			}
		}
	}
	return &t
}

// codec turns a Go value into a cell of one type.
type codec[V any] struct {
	typ      Type
	nullable bool
	cell     func(V) cell
}

var (
	text    = codec[string]{typ: Text, cell: func(v string) cell { return cell{text: v} }}
	integer = codec[int]{typ: Integer, cell: func(v int) cell { return cell{integer: int64(v)} }}
	serial  = codec[int64]{typ: Integer, cell: func(v int64) cell { return cell{integer: v} }}
	number  = codec[float64]{typ: Number, cell: func(v float64) cell { return cell{number: v} }}
	moment  = codec[time.Time]{typ: Time, cell: func(v time.Time) cell { return cell{integer: v.UnixMicro()} }}
	list    = codec[[]string]{typ: List, cell: func(v []string) cell { return cell{list: v} }}
	rawJSON = codec[[]byte]{typ: JSON, cell: func(v []byte) cell { return cell{json: v} }}
	boolean = codec[bool]{typ: Boolean, cell: func(v bool) cell {
		if v {
			return cell{integer: 1}
		}
		return cell{}
	}}
)

var changeDetails = codec[*store.BoundedChange]{typ: JSON, cell: func(c *store.BoundedChange) cell {
	if c.Large != nil {
		return cell{large: c}
	}
	return cell{json: c.Details}
}}

// optional is c for a pointer, with nil as null.
func optional[V any](c codec[V]) codec[*V] {
	return codec[*V]{typ: c.typ, nullable: true, cell: func(v *V) cell {
		if v == nil {
			return cell{null: true}
		}
		return c.cell(*v)
	}}
}

func column[R, V any](name string, c codec[V], get func(*R) V, meaning string) field[R] {
	return field[R]{
		Column: Column{Name: name, Type: c.typ, Nullable: c.nullable, Meaning: meaning},
		read:   func(r *R) cell { return c.cell(get(r)) },
	}
}

// through makes fields of a part of an R into fields of the R. If optional is
// set the part may be nil, and they are then null.
func through[R, P any](part func(*R) *P, optional bool, fields ...field[P]) []field[R] {
	out := make([]field[R], len(fields))
	for i, f := range fields {
		out[i] = field[R]{Column: f.Column, read: func(r *R) cell {
			if p := part(r); p != nil {
				return f.read(p)
			}
			return cell{null: true}
		}}
		out[i].Nullable = f.Nullable || optional
	}
	return out
}

// object is through for a part that is a JSON object of its own, or null.
func object[R, P any](name string, part func(*R) *P, fields ...field[P]) []field[R] {
	out := through(part, true, fields...)
	for i := range out {
		out[i].Name, out[i].Within = name+"_"+out[i].Name, name
	}
	return out
}

func names[S ~string](values []S) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}
