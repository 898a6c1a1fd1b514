package verify

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpmonitor/mcp-monitor/internal/signedlog"
	"github.com/mcpmonitor/mcp-monitor/internal/textfile"
)

// The files of a dataset that are read, beside signedlog.LeavesFile.
const (
	changesFile    = "changes.jsonl"
	checkpointFile = "checkpoint"
	keyFile        = "checkpoint.pub"
	sumsFile       = "SHA256SUMS"
)

const (
	// MaxSmallFile bounds a checkpoint, a key and a list of checksums.
	MaxSmallFile = 1 << 20
	// maxChange bounds a line of changes, and a page of the API.
	maxChange = 256 << 20
)

// Dataset checks the dataset in dir, offline.
func Dataset(ctx context.Context, dir string, o Options) (*Report, error) {
	if err := isDataset(dir); err != nil {
		return nil, err
	}
	d := &dataset{dir: dir, report: newReport(o)}
	if err := d.checkLog(ctx, o); err != nil {
		return nil, err
	}
	if err := d.checkSums(ctx); err != nil {
		return nil, err
	}
	if d.report.Verified && o.Saved != nil {
		d.report.Extends = &o.Saved.N
	}
	return d.report, nil
}

func isDataset(dir string) error {
	const hint = `give the folder that "monitor dataset" wrote, or a monitor's URL starting with https://`
	switch info, err := os.Stat(dir); {
	case err != nil:
		return fmt.Errorf("%w; %s", err, hint)
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder; %s", dir, hint)
	}
	for _, name := range []string{changesFile, checkpointFile} {
		if _, err := os.Stat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return fmt.Errorf("%s holds no %s and no %s; %s", dir, changesFile, checkpointFile, hint)
}

type dataset struct {
	dir    string
	report *Report
}

// open returns nil, and no error, for a file that is not there. A pipe or a
// device counts as not there, since reading one may never end.
func open(name string) (*os.File, error) {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && !info.Mode().IsRegular()) {
		return nil, nil
	}
	return os.Open(name)
}

// parseFile reports a small file that is missing or does not parse as a fault.
func parseFile[T any](d *dataset, name string, parse func([]byte) (T, error)) (value T, ok bool, err error) {
	file, err := open(filepath.Join(d.dir, name))
	if file == nil {
		d.report.fault(File, 0, "%s is missing", name)
		return value, false, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxSmallFile))
	if err != nil {
		return value, false, err
	}
	if text, err = textfile.DecodeFile(text); err == nil {
		value, err = parse(text)
	}
	if err != nil {
		d.report.fault(File, 0, "%s cannot be read: %v", name, err)
	}
	return value, err == nil, nil
}

func (d *dataset) checkLog(ctx context.Context, o Options) error {
	key, hasKey, err := parseFile(d, keyFile, signedlog.ParsePublicKey)
	if err != nil {
		return err
	}
	head, hasHead, err := parseFile(d, checkpointFile, signedlog.ParseCheckpoint)
	if !hasKey || !hasHead || !d.report.checkSignatures(o, key, head) {
		return err
	}
	leaves, err := ReadLeaves(ctx, d.dir)
	if err != nil {
		return err
	}
	w, sound := newWalk(d.report, o, head.Tree, leaves)
	if err := eachLine(ctx, filepath.Join(d.dir, changesFile), func(line []byte) { w.check(decodeChange(line)) }); err != nil {
		return err
	}
	w.finish()
	if !sound {
		d.report.fault(File, 0, "%s is missing, or does not give the signed root", signedlog.LeavesFile)
	}
	return nil
}

// ReadLeaves returns the leaf hashes of the dataset in dir; none if it has no
// such file. They mean nothing until they are shown to give a signed root.
func ReadLeaves(ctx context.Context, dir string) (leaves []tlog.Hash, err error) {
	err = eachLine(ctx, filepath.Join(dir, signedlog.LeavesFile), func(line []byte) {
		leaf, _ := tlog.ParseHash(string(line)) // a bad line gives a hash that no root will bear out
		leaves = append(leaves, leaf)
	})
	return leaves, err
}

// eachLine streams a file's lines that are not blank. A file that is not there has none.
func eachLine(ctx context.Context, name string, visit func([]byte)) error {
	file, err := open(name)
	if file == nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxChange)
	for ctx.Err() == nil && lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			visit(line)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s has a line longer than the limit of %d MiB", name, maxChange>>20)
	}
	return errors.Join(ctx.Err(), lines.Err())
}

// checksum is a line of SHA256SUMS.
type checksum struct{ sum, name string }

func parseSums(text []byte) (sums []checksum, err error) {
	for _, line := range signedlog.Lines(text) {
		sum, name, _ := strings.Cut(line, " ")
		name = path.Clean(strings.TrimLeft(name, " *"))
		if raw, err := hex.DecodeString(sum); err != nil || len(raw) != sha256.Size || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%.100q is not a checksum and a file of the dataset", line)
		}
		sums = append(sums, checksum{strings.ToLower(sum), name})
	}
	if len(sums) == 0 {
		return nil, errors.New("it is empty")
	}
	return sums, nil
}

func (d *dataset) checkSums(ctx context.Context) error {
	sums, ok, err := parseFile(d, sumsFile, parseSums)
	if !ok {
		return err
	}
	listed := map[string]bool{sumsFile: true}
	for _, want := range sums {
		listed[want.name] = true
		switch got, err := hashFile(filepath.Join(d.dir, want.name)); {
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case got == "":
			d.report.fault(File, 0, "%s is in %s, but is missing", want.name, sumsFile)
		case got != want.sum:
			d.report.fault(File, 0, "%s does not match its checksum in %s", want.name, sumsFile)
		default:
			d.report.Files++
		}
	}
	entries, err := os.ReadDir(d.dir)
	for _, entry := range entries {
		if name := entry.Name(); !listed[name] && !entry.IsDir() && name[0] != '.' {
			d.report.Unlisted = append(d.report.Unlisted, name)
		}
	}
	return err
}

// hashFile returns "" for a file that is not there.
func hashFile(name string) (string, error) {
	file, err := open(name)
	if file == nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}
