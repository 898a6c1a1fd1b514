package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

// testSite is the site over a rig's record, on loopback.
type testSite struct {
	*httptest.Server
	t testing.TB
}

func serveSite(t testing.TB, r *rig.Rig, edits ...func(*Options)) *testSite {
	t.Helper()
	options := Options{
		Store: r.Store, Settings: r.Crawler.Settings, Version: "test", Log: r.Crawler.Log, Now: r.Now,
		LogKey: filepath.Join(t.TempDir(), "log.key"),
	}
	for _, edit := range edits {
		edit(&options)
	}
	server := httptest.NewServer(New(options))
	t.Cleanup(server.Close)
	return &testSite{Server: server, t: t}
}

// answer is a whole response.
type answer struct {
	status int
	header http.Header
	body   string
}

// get requests a path, with headers given as name and value in turn.
func (s *testSite) get(path string, headers ...string) answer {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.URL+path, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return s.do(req)
}

func (s *testSite) do(req *http.Request) answer {
	s.t.Helper()
	resp, err := s.Client().Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{status: resp.StatusCode, header: resp.Header, body: string(body)}
}

// page returns the body at a path, which must answer 200 and hold each of the texts.
func (s *testSite) page(path string, texts ...string) string {
	s.t.Helper()
	got := s.get(path)
	if got.status != http.StatusOK {
		s.t.Fatalf("%s answered %d: %s", path, got.status, got.body)
	}
	for _, text := range texts {
		if !strings.Contains(got.body, text) {
			s.t.Errorf("%s lacks %q", path, text)
		}
	}
	return got.body
}

func TestEvenAnErrorPageIsMarkedSimulatedAndLockedDown(t *testing.T) {
	t.Parallel()
	got := serveSite(t, rig.New(t), func(o *Options) { o.Simulated = true }).get("/no/such/page")
	if got.status != http.StatusNotFound || !strings.Contains(got.body, "simulated data") {
		t.Errorf("got %d: %s", got.status, got.body)
	}
	if policy := got.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
}

func TestHiddenCharactersAreShownAndMarkupIsNot(t *testing.T) {
	const want = `a<span class="codepoint">U+202E</span>&lt;b&gt;<span class="codepoint">U+E0041</span>é<span class="codepoint">U+0000</span>`
	if got := visible("a\u202e<b>\U000E0041é\x00"); got != want {
		t.Errorf("got %s", got)
	}
}
