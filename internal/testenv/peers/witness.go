package peers

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
)

// Witness is a running litewitness, torchwood's C2SP tlog-witness.
type Witness struct {
	// Key is its public key.
	Key, URL string
	t        testing.TB
	dir      string
}

// StartWitness runs a witness on loopback until the test ends. It knows no log yet.
func StartWitness(t testing.TB, name string) *Witness {
	t.Helper()
	dir, err := os.MkdirTemp("", "witness") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	w := &Witness{t: t, dir: dir}
	w.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
	w.serve("Agent pid", "ssh-agent", "-D", "-s", "-a", filepath.Join(dir, "agent"))
	w.run("ssh-add", "key")
	fingerprint := strings.Fields(w.run("ssh-keygen", "-l", "-f", "key"))[1]

	free, err := net.Listen("tcp", "127.0.0.1:0") // it does not say which port it got
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	_ = free.Close()
	said := w.serve("vkey=", "litewitness", "-name", name, "-db", "db", "-ssh-agent", "agent", "-key", fingerprint, "-listen", address)
	_, key, _ := strings.Cut(said, "vkey=")
	w.Key, w.URL = strings.Trim(key, `"`), "http://"+address
	for range 600 {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return w
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("the witness did not start listening")
	return nil
}

// Trust has the witness follow the log with this public key.
func (w *Witness) Trust(logKey string) {
	origin, _, _ := strings.Cut(logKey, "+")
	w.run("witnessctl", "add-log", "-db", "db", "-origin", origin)
	w.run("witnessctl", "add-key", "-db", "db", "-origin", origin, "-key", strings.TrimSpace(logKey))
}

func (w *Witness) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), testenv.Tool(w.t, program), args...) //nolint:gosec // the test's own programs
	cmd.Dir, cmd.Env = w.dir, []string{"SSH_AUTH_SOCK=" + filepath.Join(w.dir, "agent")}
	return cmd
}

func (w *Witness) run(program string, args ...string) string {
	out, err := w.command(program, args...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v: %s", program, err, out)
	}
	return string(out)
}

// serve runs a program until the test ends, and returns its first line that holds ready.
func (w *Witness) serve(ready, program string, args ...string) string {
	cmd := w.command(program, args...)
	out, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), ready) {
			return lines.Text()
		}
	}
	w.t.Fatalf("%s did not start", program)
	return ""
}
