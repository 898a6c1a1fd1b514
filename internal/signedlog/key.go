// Package signedlog signs and reads checkpoints of the change log, which is an
// RFC 6962 Merkle tree. A checkpoint is a C2SP tlog-checkpoint in a signed note.
package signedlog

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpmonitor/mcp-monitor/internal/textfile"
)

// Key signs the checkpoints of one log. Its name is the log's origin.
type Key struct {
	signer   note.Signer
	verifier string
}

// LoadKey returns the key in the file at path, and first makes one if there is
// no such file. Processes that race to make it all get the same key. A file
// that holds no key is an error, and is never replaced.
func LoadKey(path string) (*Key, error) {
	if path == "" {
		return nil, errors.New("no file is named for the log's key; set --log-key")
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createKey(path); err != nil {
			return nil, fmt.Errorf("cannot make the log's key at %s: %w", path, err)
		}
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the log's key: %w", err)
	}
	key, err := parseKey(strings.TrimSpace(string(textfile.Decode(text))))
	if err != nil {
		return nil, fmt.Errorf("%s does not hold a log's private key (%w); restore it from a backup", path, err)
	}
	return key, nil
}

// createKey links a finished file into place, so that nobody reads half a key
// and the loser of a race replaces nothing.
func createKey(path string) error {
	private, _, err := note.GenerateKey(rand.Reader, "mcp-monitor/"+strings.ToLower(rand.Text()[:16]))
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".log-key-*") // mode 0600
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(private + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	_ = folder.Sync() // not every file system syncs a folder
	return folder.Close()
}

func parseKey(private string) (*Key, error) {
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, err
	}
	// NewSigner has checked the form: PRIVATE+KEY+name+id+base64(algorithm, seed).
	material, err := base64.StdEncoding.DecodeString(strings.SplitN(private, "+", 5)[4])
	if err != nil {
		return nil, err
	}
	public := ed25519.NewKeyFromSeed(material[1:])[ed25519.SeedSize:]
	verifier, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.PublicKey(public))
	return &Key{signer: signer, verifier: verifier}, err
}

// Sign returns the checkpoint of a tree. The same tree gives the same bytes.
func (k *Key) Sign(tree tlog.Tree) ([]byte, error) {
	text := fmt.Sprintf("%s\n%d\n%s\n", k.signer.Name(), tree.N, tree.Hash)
	return note.Sign(&note.Note{Text: text}, k.signer)
}

// Verifier returns the public key, on one line with no line feed, as
// note.NewVerifier reads it.
func (k *Key) Verifier() string { return k.verifier }
