package robots_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
	"github.com/mcpmonitor/mcp-monitor/robots"
)

type pythonCase struct {
	File  []byte
	Agent string
	URLs  []string
}

const site = "https://example.com"

func checkAgainstPython(t *testing.T, cases []pythonCase) {
	t.Helper()
	python := testenv.Tool(t, "python3")
	old := exec.CommandContext(t.Context(), python, "-c", "import sys; sys.exit(sys.version_info >= (3, 13))") //nolint:gosec // a tool on PATH
	testenv.Require(t, old.Run() == nil, "python3 of version 3.12 or older")
	input, _ := json.Marshal(cases)
	cmd := exec.CommandContext(t.Context(), python, "testdata/firstmatch.py") //nolint:gosec // a tool on PATH
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var verdicts [][]bool
	if err := json.Unmarshal(output, &verdicts); err != nil {
		t.Fatal(err)
	}
	counts := map[bool]int{}
	for i, c := range cases {
		f := robots.Parse(c.File)
		for j, u := range c.URLs {
			got, _ := f.FirstMatch(c.Agent, at(strings.TrimPrefix(u, site)))
			if got.Allowed != verdicts[i][j] {
				t.Fatalf("Python differs from %+v for %s in %.400q", got, c.Agent, c.File)
			}
			counts[got.Allowed]++
		}
	}
	if t.Logf("allowed %d, refused %d", counts[true], counts[false]); min(counts[true], counts[false]) < 1000 {
		t.Error("the cases are too one-sided")
	}
}

func TestTheFirstMatchModelAgreesWithPythonOnRealFiles(t *testing.T) {
	var cases []pythonCase
	for _, data := range corpusFiles(t) {
		var urls []string
		for _, target := range probes(robots.Parse(data), 40) {
			urls = append(urls, at(target).String())
		}
		for _, agent := range []string{"histor", "*", "Googlebot-Image"} {
			cases = append(cases, pythonCase{data, agent, urls})
		}
	}
	checkAgainstPython(t, cases)
}

func TestTheFirstMatchModelAgreesWithPythonOnRandomFiles(t *testing.T) {
	w := newWorld(6)
	var cases []pythonCase
	for range 4000 {
		file := strings.NewReplacer("other", w.pick("other", "his", ""), "# note", w.pick("\f", "Request-rate: 1/2", "#\u2028Disallow: /")).Replace(w.file())
		c := pythonCase{File: []byte(file), Agent: w.pick("histor", "Histor/1.0", "*")}
		for range 10 {
			// Python's releases differ among themselves on a path that starts with "//".
			if target := w.target(); !startsDoubled(target) {
				c.URLs = append(c.URLs, at(target).String())
			}
		}
		if c.URLs != nil && file != "" {
			cases = append(cases, c)
		}
	}
	checkAgainstPython(t, cases)
}

func startsDoubled(target string) bool {
	return strings.HasPrefix(target, "//") || strings.HasPrefix(target, "/%2F")
}

func TestADisagreementHasItsCause(t *testing.T) {
	for _, c := range []struct {
		file, target string
		allowed      bool
		cause        robots.Cause
	}{
		{star + "Allow: /api/mcp$\nDisallow: /api/", "/api/mcp", false, robots.CauseWildcard},
		{star + "Allow: /\nDisallow: /*/mcp", "/api/mcp", true, robots.CauseWildcard},
		{star + "Allow: /\nDisallow: /api/", "/api/mcp", true, robots.CauseOrder},
		{star + "Disallow: /api/\nAllow: /api/mcp", "/api/mcp", false, robots.CauseOrder},
		{star + "Disallow:\nDisallow: /api/", "/api/mcp", true, robots.CauseOrder},
		{star + "\nDisallow: /api/", "/api/mcp", true, robots.CauseGroups},
		{"User-agent: his\nDisallow: /", "/api/mcp", false, robots.CauseGroups},
		{star + "Disallow: /mcp?", "/mcp", false, robots.CauseSpelling},
		{star + "Disallow: /api/", "/api/mcp", false, ""},
	} {
		if v, cause := parse(c.file).FirstMatch("histor", at(c.target)); v.Allowed != c.allowed || cause != c.cause {
			t.Errorf("%q: got %+v, %q", c.file, v, cause)
		}
	}
}
