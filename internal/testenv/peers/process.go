package peers

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
)

// Each script prints one line when it is listening, and exits when its standard
// input closes, so that none outlives a test binary that was killed.
var (
	//go:embed typescript.mjs
	typeScriptSource string
	//go:embed everything.mjs
	everythingSource string
	//go:embed python.py
	pythonSource string
)

func typeScript(t testing.TB) Server {
	base := start(t, node(t, typeScriptSource))
	return Server{Tools: json.RawMessage(toolsJSON), Endpoints: []Endpoint{
		streamable("v1-session", base+"/session"),
		streamable("v1-json", base+"/json"),
		sse(base + "/sse"),
		stateless("v2", base+"/v2"),
		stateless("v2-stateless-only", base+"/v2-only"),
	}}
}

func python(t testing.TB) Server {
	dir := installed(t, "python")
	base := start(t, exec.CommandContext(t.Context(), filepath.Join(dir, "bin", "python"), "-c", pythonSource)) //nolint:gosec // our own script
	// Starlette redirects each of the first three to a final slash.
	return Server{Tools: json.RawMessage(toolsJSON), Endpoints: []Endpoint{
		streamable("session", base+"/session"),
		streamable("json", base+"/json"),
		streamable("sessionless", base+"/sessionless"),
		sse(base + "/sse"),
	}}
}

// everything's Tools are those that the official TypeScript client reads from it.
func everything(t testing.TB) Server {
	var ready struct {
		Streamable, SSE string
		Tools           json.RawMessage
	}
	if err := json.Unmarshal([]byte(start(t, node(t, everythingSource))), &ready); err != nil {
		t.Fatal(err)
	}
	return Server{Tools: ready.Tools, Endpoints: []Endpoint{streamable("session", ready.Streamable), sse(ready.SSE)}}
}

func installed(t testing.TB, name string) string {
	dir := filepath.Join(testenv.Root(), ".tools", "interop-"+name)
	_, err := os.Stat(filepath.Join(dir, ".installed"))
	testenv.Require(t, err == nil, "the "+name+" MCP SDK, which scripts/interop-setup installs")
	return dir
}

func node(t testing.TB, source string) *exec.Cmd {
	dir := installed(t, "node")
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "node"), "--input-type=module", "--eval", source) //nolint:gosec // our own script
	cmd.Dir = dir
	return cmd
}

// start runs cmd until the test ends, and returns the first line it prints.
func start(t testing.TB, cmd *exec.Cmd) string {
	// server-everything has a tool that gives away its environment.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "PYTHONUTF8=1",
		"TOOLS=" + toolsJSON, "INSTRUCTIONS=" + Instructions, "PAGE_SIZE=" + strconv.Itoa(pageSize)}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	cmd.WaitDelay = time.Second
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = cmd.Wait() // it has been killed
		if t.Failed() {
			t.Logf("%s said:\n%s", cmd.Path, &complaints)
		}
	})
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("%s did not start listening: %v", cmd.Path, err)
	}
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
	return strings.TrimSpace(line)
}
