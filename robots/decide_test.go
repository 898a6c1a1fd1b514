package robots_test

import (
	"bytes"
	"encoding/json"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
	"github.com/mcpmonitor/mcp-monitor/robots"
)

const star = "User-agent: *\n"

func parse(text string) *robots.File { return robots.Parse([]byte(text)) }

// at returns the URL of a path and query on one site.
func at(target string) *url.URL {
	u, err := url.Parse("https://example.com" + target)
	if err != nil {
		panic(err)
	}
	return u
}

func inUTF16(text string, big bool) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		pair := []byte{byte(unit & 0xFF), byte(unit >> 8)}
		if big {
			slices.Reverse(pair)
		}
		b = append(b, pair...)
	}
	return string(b)
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func corpusFiles(t testing.TB) [][]byte {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(testenv.Corpus(t, "robots", "files"), "*"))
	if len(paths) == 0 {
		t.Fatal("the corpus has no robots.txt files")
	}
	var files [][]byte
	for _, path := range paths {
		files = append(files, read(t, path))
	}
	return files
}

// probes returns up to about n targets near the file's own * rules.
func probes(f *robots.File, n int) []string {
	targets := []string{"/", "/mcp", "/api/mcp", "/api/mcp?key=1"}
	rules := f.Rules("*")
	for i := 0; i < len(rules); i += 1 + 2*len(rules)/n {
		_, pattern, _ := strings.Cut(rules[i].Text, ": ")
		path := strings.ReplaceAll(strings.TrimSuffix(pattern, "$"), "*", "a")
		if _, err := url.Parse("https://example.com" + path); err == nil && strings.HasPrefix(path, "/") {
			targets = append(targets, path, path+"z")
		}
	}
	return targets
}

func TestPassesTheStandardCases(t *testing.T) {
	n := 0
	for line := range bytes.Lines(read(t, testenv.Corpus(t, "robots", "cases.jsonl"))) {
		var c struct {
			From, Agent, URL string
			File             []byte `json:"robots_base64"`
			Allowed          bool
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		u, err := url.Parse(c.URL)
		if err != nil {
			t.Fatal(err)
		}
		if got := robots.Parse(c.File).Decide(c.Agent, u); got.Allowed != c.Allowed {
			t.Errorf("%s: %q: got %+v", c.From, c.File, got)
		}
		n++
	}
	if n < 100 {
		t.Errorf("only %d cases were read", n)
	}
}

func TestNamesTheGroupRuleAndLineThatDecide(t *testing.T) {
	for _, c := range []struct {
		name, file, target, group, rule string
		line                            int
	}{
		{"an anchored Allow", star + "Allow: /api/mcp$\nDisallow: /api/", "/api/mcp", "*", "Allow: /api/mcp$", 2},
		{"an anchored Allow under a name", star + "Allow: /mcp/ads$\nDisallow: /mcp", "/mcp/ads", "*", "Allow: /mcp/ads$", 2},
		{"order means nothing", star + "Allow: /\nDisallow: /api/", "/api/mcp", "*", "Disallow: /api/", 3},
		{"a tie goes to Allow", star + "Disallow: /a*\nAllow: /ab", "/ab", "*", "Allow: /ab", 3},
		{"canonical spelling", "user-AGENT :*\n\tDISALLOW\t:/%61pi # no", "/api", "*", "Disallow: /%61pi", 2},
		{"an empty path", star + "Disallow: /$", "", "*", "Disallow: /$", 2},
		{"the query counts", star + "Disallow: /*.pdf$", "/a.pdf?download=1", "*", "", 0},
		{"a final ? is an octet", star + "Disallow: /a?", "/a", "*", "", 0},
		{"an empty query is sent", star + "Disallow: /a?", "/a?", "*", "Disallow: /a?", 2},
		{"a fragment is not sent", star + "Disallow: /a$", "/a#b", "*", "Disallow: /a$", 2},
		{"// is two octets", star + "Disallow: //x", "/x", "*", "", 0},
		{"%2F is not a slash", star + "Disallow: /a/b", "/a%2Fb", "*", "", 0},
		{"hex case", star + "Disallow: /a%2fb", "/a%2Fb", "*", "Disallow: /a%2fb", 2},
		{"non-ASCII", star + "Disallow: /é?ü", "/%c3%a9?ü", "*", "Disallow: /é?ü", 2},
		{"a space", star + "Disallow: /a b", "/a%20b", "*", "Disallow: /a b", 2},
		{"a stray percent", star + "Disallow: /100%", "/100%25", "*", "Disallow: /100%", 2},
		{"a literal star", star + "Disallow: /a%2Ab", "/a*b", "*", "Disallow: /a%2Ab", 2},
		{"a literal star is no wildcard", star + "Disallow: /a%2Ab", "/axb", "*", "", 0},
		{"a literal dollar", star + "Disallow: /a%24", "/a$b", "*", "Disallow: /a%24", 2},
		{"a dollar inside", star + "Disallow: /a$b", "/a%24b", "*", "Disallow: /a$b", 2},
		{"an anchor does not reuse octets", star + "Disallow: /ab*b$", "/ab", "*", "", 0},
		{"bytes that are not text", star + "Disallow: /\xe9\x00x", "/%E9%00x", "*", "Disallow: /%E9%00x", 2},
		{"the file itself", star + "Disallow: /", "/robots.txt", "*", "", 0},
		{"not a path that starts like it", star + "Disallow: /", "/robots.txt/x", "*", "Disallow: /", 2},
		{"dots that lead in", star + "Disallow: /api/", "/docs/../api/./mcp", "*", "Disallow: /api/", 2},
		{"encoded dots", star + "Disallow: /api/$", "/x/%2e%2E/api/y/..", "*", "Disallow: /api/$", 2},
		{"dots that lead out", star + "Disallow: /api/", "/api/../mcp", "*", "Disallow: /api/", 2},
		{"a named group replaces *", star + "Disallow: /\nUser-agent: HISTOR/2.0", "/a", "histor", "", 0},
		{"names match whole", "User-agent: histor2\nUser-agent: his\nUser-agent: histor-x\nDisallow: /", "/a", "", "", 0},
		{"groups merge", "User-agent: histor\nAllow: /\n" + star + "Allow: /a\nUser-agent: histor\nDisallow: /a", "/a", "histor", "Disallow: /a", 6},
		{"other records part nothing", star + "Sitemap: /s\n\nCrawl-delay: 1\nUser-agent: b\nContent-Signal: x\nDisallow: /", "/a", "*", "Disallow: /", 7},
		{"a rule before any group", "Disallow: /\n" + star, "/a", "*", "", 0},
		{"mixed line ends", "#\r\n\rUser-agent: *\n\r\nDisallow: /\r", "/a", "*", "Disallow: /", 5},
		{"two byte order marks", "\uFEFF\uFEFF" + star + "Disallow: /", "/a", "*", "Disallow: /", 2},
		{"UTF-16LE", inUTF16("\uFEFF"+star+"Disallow: /é", false), "/é", "*", "Disallow: /é", 2},
		{"UTF-16BE", inUTF16("\uFEFF"+star+"Disallow: /é", true), "/é", "*", "Disallow: /é", 2},
		{"UTF-16 with a stray last byte", inUTF16("\uFEFF"+star+"Disallow: /", false) + "\n", "/a", "*", "Disallow: /", 2},
		{"UTF-16BE with no mark", inUTF16(star+"Disallow: /é", true), "/é", "*", "Disallow: /é", 2},
		{"UTF-16 with no mark", inUTF16(star+"Disallow: /", false), "/a", "*", "Disallow: /", 2},
		{"rules in pre", "<html><body><pre>User-agent: *\nDisallow: /a</pre></body>", "/a", "*", "Disallow: /a", 2},
		{"rules between brs", "<p>User-agent: *<br>Disallow: /a<br/></p>", "/a", "*", "Disallow: /a", 1},
		{"an ordinary page", "<!doctype html>\n<script>\nallow: true,\ndisallow: /a\n</script>", "/a", "", "", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := at(c.target)
			want := robots.Verdict{URL: u.String(), Allowed: !strings.HasPrefix(c.rule, "Dis"), Group: c.group, Rule: c.rule, Line: c.line}
			if got := parse(c.file).Decide("histor", u); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestANilFileHasNoRules(t *testing.T) {
	var f *robots.File
	first, cause := f.FirstMatch("a", at("/a"))
	if !f.Decide("a", at("/a")).Allowed || !f.Explain("a", at("/a")).Verdict.Allowed || !first.Allowed || cause != "" ||
		f.CrawlDelay("a") != 0 || f.Lines() != nil || f.Lint("a") != nil || f.HasRules() || f.Fingerprint() != parse("").Fingerprint() {
		t.Error("a nil file differs from an empty one")
	}
}

func TestVerdictsRoundTripWithoutCredentials(t *testing.T) {
	f := parse(star + "Disallow: /api/")
	for target, want := range map[string]string{
		"/api/": `{"url":"https://example.com/api/","allowed":false,"group":"*","rule":"Disallow: /api/","line":2}`,
		"/b":    `{"url":"https://example.com/b","allowed":true,"group":"*","rule":null,"line":0}`,
	} {
		u := at(target)
		u.User = url.UserPassword("name", "secret")
		v := f.Decide("histor", u)
		got, _ := json.Marshal(v)
		var back robots.Verdict
		if err := json.Unmarshal(got, &back); err != nil || string(got) != want || back != v {
			t.Errorf("got %s, then %+v, %v", got, back, err)
		}
	}
}

func TestAVerdictLeavesTheEscapingOfHTMLToItsEncoder(t *testing.T) {
	got, err := parse(star+"Disallow: /*&b").Decide("histor", at("/?a&b")).MarshalJSON()
	if want := `{"url":"https://example.com/?a&b","allowed":false,"group":"*","rule":"Disallow: /*&b","line":2}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

// sized returns a file of n bytes that starts with head and ends with tail.
func sized(head, tail string, n int) string {
	return head + "\n" + strings.Repeat("#", n-len(head)-len(tail)-2) + "\n" + tail
}

func TestALineCutAtTheLimitIsDropped(t *testing.T) {
	full := sized(star+"Disallow: /", "Allow: /a", robots.MaxSize)
	for more, allowed := range map[string]bool{"": true, "\n": true, "\r\nDisallow: /ab": true, "b": false, "b\nAllow: /ab\n": false} {
		if got := parse(full+more).Decide("a", at("/ab")); got.Allowed != allowed {
			t.Errorf("with %q past the limit: got %+v", more, got)
		}
	}
}

// A matcher that backtracks would never finish this.
func TestHostileWildcardsAreDecided(t *testing.T) {
	f := parse(star + "Disallow: /" + strings.Repeat("*a", 100_000) + "*b$")
	path := "/" + strings.Repeat("a", 300_000)
	if !f.Decide("a", at(path)).Allowed || f.Decide("a", at(path+"b")).Allowed {
		t.Error("wrong verdict")
	}
}

func TestCrawlDelayIsTheAgentsOwn(t *testing.T) {
	for file, want := range map[string]time.Duration{
		star + "Crawl-delay: 0.25":                                            250 * time.Millisecond,
		star + "Crawl-delay: 86400":                                           24 * time.Hour,
		star + "Crawl-delay: 99999999999":                                     math.MaxInt64,
		star + "Crawl-delay: 1e999":                                           math.MaxInt64,
		star + "Crawl-delay: -1\nCrawl-delay: NaN\nCrawl-delay: soon":         0,
		star + "Crawl-delay: 3\nAllow: /\n" + star + "Crawl-delay: 2":         3 * time.Second,
		star + "Crawl-delay: 3\nAllow: /\nUser-agent: histor\nAllow: /":       0,
		"User-agent: b\nCrawl-delay: 9\nUser-agent: histor\nCrawl-delay: 1\n": time.Second,
		"Crawl-delay: 3\n" + star:                                             0,
	} {
		if got := parse(file).CrawlDelay("histor"); got != want {
			t.Errorf("%q: got %v, want %v", file, got, want)
		}
	}
}

func TestTheFingerprintMovesOnlyWithMeaning(t *testing.T) {
	const base = "# at 10:00\nUser-agent: *\nDisallow: /a\nSitemap: /s?t=1\n"
	for _, c := range []struct {
		old, with string
		same      bool
	}{
		{"10:00", "11:30", true}, {"t=1", "t=2", true}, {"\n", "\r\n", true}, {"Disallow: ", "disallow:", true},
		{"t=1\n", "t=1\n\n# more\n", true},
		{"/a", "/b", false}, {"Disallow", "Allow", false}, {"*", "histor", false}, {"# at", "\n# at", false},
		{"t=1\n", "t=1\nCrawl-delay: 1", false}, {"t=1\n", "t=1\nUser-agent: histor", false},
	} {
		if same := parse(strings.ReplaceAll(base, c.old, c.with)).Fingerprint() == parse(base).Fingerprint(); same != c.same {
			t.Errorf("%q for %q: same is %v", c.with, c.old, same)
		}
	}
	if parse("<html>\n<script nonce=1>").Fingerprint() != parse("<html>\n\n<script nonce=2>").Fingerprint() {
		t.Error("a page's nonce counts")
	}
}

func TestLinesAreNumberedAsVerdictsAre(t *testing.T) {
	if got := parse("\uFEFFa\r\n\rb\n\nc\r").Lines(); !slices.Equal(got, []string{"a", "", "b", "", "c"}) {
		t.Errorf("got %q", got)
	}
}
