package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"
)

// SaveCosignature keeps a witness's signature line, in place of one for a smaller tree.
func (s *Store) SaveCosignature(ctx context.Context, logKey, witness string, tree tlog.Tree, line string) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO cosignatures AS old (log_key, witness, size, root, line) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (log_key, witness) DO UPDATE SET size = $3, root = $4, line = $5 WHERE old.size < $3`,
		logKey, witness, tree.N, tree.Hash[:], line)
	return err
}

// Cosigned is a tree with the signature lines of its witnesses.
type Cosigned struct {
	Tree tlog.Tree
	// Witnesses holds the public key behind each of Lines.
	Witnesses, Lines []string
}

// CosignedTrees returns the newest tree that each witness has cosigned for a log, largest first.
func (s *Store) CosignedTrees(ctx context.Context, logKey string) ([]Cosigned, error) {
	return collect(ctx, s.pool, func(row pgx.CollectableRow) (c Cosigned, err error) {
		var root []byte
		err = row.Scan(&c.Tree.N, &root, &c.Witnesses, &c.Lines)
		copy(c.Tree.Hash[:], root)
		return c, err
	}, `SELECT size, root, array_agg(witness ORDER BY witness), array_agg(line ORDER BY witness)
		FROM cosignatures WHERE log_key = $1 GROUP BY size, root ORDER BY size DESC`, logKey)
}
