package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const apiClosed = "User-agent: *\r\nAllow: /\r\nDisallow: /api/ # for search engines\r\n"

// robotsOn runs "monitor robots" with a robots.txt on standard input.
func robotsOn(t *testing.T, file string, args ...string) outcome {
	t.Helper()
	var out, err bytes.Buffer
	exit := run(t.Context(), append([]string{"robots", "--file", "-"}, args...), console{in: strings.NewReader(file), out: &out, err: &err})
	return outcome{out: out.String(), err: err.String(), exit: exit}
}

// robotsSite serves a robots.txt, and counts the requests for it.
func robotsSite(t *testing.T, status int, file string) (*httptest.Server, *atomic.Int32) {
	t.Helper()
	var requests atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/robots.txt" || !strings.HasPrefix(r.UserAgent(), "mcp-monitor/") {
			t.Errorf("%s asked for %s", r.UserAgent(), r.RequestURI)
		}
		requests.Add(1)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, file)
	}))
	t.Cleanup(site.Close)
	return site, &requests
}

func TestRobotsPrintsAVerdictALine(t *testing.T) {
	got := robotsOn(t, apiClosed, "https://example.com/api/mcp", " /mcp ")
	want := "disallowed  https://example.com/api/mcp  Disallow: /api/ (line 3, group *)\nallowed     /mcp  Allow: / (line 2, group *)\n"
	if got != (outcome{out: want, exit: exitNegative}) {
		t.Errorf("got %+v", got)
	}
	got = robotsOn(t, "", "--json", "https://example.com/mcp?a&b")
	if got != (outcome{out: `{"url":"https://example.com/mcp?a&b","allowed":true,"group":"","rule":null,"line":0}` + "\n"}) {
		t.Errorf("got %+v", got)
	}
}

func TestRobotsReadsAFileAsWindowsSavesIt(t *testing.T) {
	wide := []byte{0xFF, 0xFE}
	for _, c := range []byte(apiClosed) {
		wide = append(wide, c, 0)
	}
	want := robotsOn(t, apiClosed, "--fix", "/api/mcp")
	for _, data := range [][]byte{wide, []byte("\uFEFF" + apiClosed)} {
		path := filepath.Join(t.TempDir(), "robots.txt")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := monitor(t, "robots", "--file", path, "--fix", "/api/mcp"); got != want {
			t.Errorf("got %+v", got)
		}
	}
}

func TestRobotsFixPrintsAFileThatThenPasses(t *testing.T) {
	got := robotsOn(t, apiClosed, "--fix", "/api/mcp")
	if want := strings.Replace(apiClosed, "Dis", "Allow: /api/mcp$\r\nAllow: /api/mcp/$\r\nDis", 1); got.out != want || !strings.Contains(got.err, "added line 3") {
		t.Errorf("got %+v", got)
	}
	for variant, exit := range map[string]int{"narrowest": exitFine, "own-group": exitFine, "compatible": exitFine, "opt-out": exitNegative} {
		mended := robotsOn(t, apiClosed, "--variant", variant, "/api/sse", "--message-url", "/api/messages?id=1,2").out
		if got := robotsOn(t, mended, "/api/sse", "/api/messages?id=3"); got.exit != exit || got.err != "" {
			t.Errorf("%s: %q gives %+v", variant, mended, got)
		}
	}
}

func TestRobotsWarnsOnStandardErrorInPlainText(t *testing.T) {
	got := robotsOn(t, "User-agent: *\nDisalow: /a\nAllow: \x1b[2Jb\u009b\nDisallow: /\u202e", "/%E2%80%AE")
	if strings.Count(got.err, "warning: ") != 3 || strings.Count(got.out, "\n") != 1 || strings.ContainsAny(got.out+got.err, "\x1b\u009b\u202e") {
		t.Errorf("got %+v", got)
	}
}

func TestRobotsFetchesOnceAHostAndHeedsTheStatus(t *testing.T) {
	for status, want := range map[int]struct {
		says string
		exit int
	}{200: {"Disallow: /api/", exitNegative}, 404: {"there is no robots.txt", exitFine}, 429: {"unreachable", exitNegative}, 503: {"unreachable", exitNegative}} {
		site, requests := robotsSite(t, status, apiClosed)
		got := monitor(t, "robots", "--allow-private", site.URL+"/api/a", site.URL+"/api/b")
		if got.exit != want.exit || strings.Count(got.out, want.says) != 2 || requests.Load() != 1 {
			t.Errorf("%d: %d requests, got %+v", status, requests.Load(), got)
		}
	}
}

func TestRobotsRefusesBadInputWithItsCause(t *testing.T) {
	site, requests := robotsSite(t, 200, apiClosed)
	other, _ := robotsSite(t, 200, apiClosed)
	for want, args := range map[string][]string{
		"has no scheme":        {"--file", "-", "example.com/mcp"},
		"names no site":        {"/mcp"},
		"missing.txt":          {"--file", filepath.Join(t.TempDir(), "missing.txt"), "/mcp"},
		"--allow-private":      {site.URL},
		"mends one robots.txt": {"--fix", "--allow-private", site.URL, other.URL},
	} {
		if got := monitor(t, append([]string{"robots"}, args...)...); got.exit != exitError || got.out != "" || !strings.Contains(got.err, want) {
			t.Errorf("%q: got %+v", args, got)
		}
	}
	if requests.Load() != 0 {
		t.Error("a refused command sent a request")
	}
}
