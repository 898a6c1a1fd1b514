package signedlog

import (
	"io"

	"golang.org/x/mod/sumdb/tlog"
)

// LeavesFile is the file of a dataset that holds each leaf's hash, in order.
// A root alone shows that something was altered; these hashes, which must
// themselves add up to the root, show which change it was.
const LeavesFile = "leaves.txt"

// WriteLeafHash writes the next line of a LeavesFile.
func WriteLeafHash(w io.Writer, leaf tlog.Hash) error {
	_, err := io.WriteString(w, leaf.String()+"\n")
	return err
}
