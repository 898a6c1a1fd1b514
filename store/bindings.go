package store

import (
	"strconv"

	"github.com/jackc/pgx/v5"
)

// bindings collects the arguments of a statement that is put together from parts.
type bindings struct{ values []any }

// bind returns the placeholder of a new argument.
func (b *bindings) bind(value any) string {
	b.values = append(b.values, value)
	return "$" + strconv.Itoa(len(b.values))
}

// replanned returns the arguments, after an option that has Postgres plan the
// statement for these very values: no one plan suits both rare and common ones.
func (b *bindings) replanned() []any {
	return append([]any{pgx.QueryExecModeCacheDescribe}, b.values...)
}
