package robots_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

// world makes random files and targets from a few pieces, so that they often meet.
type world struct{ *rand.Rand }

func newWorld(seed uint64) world { return world{rand.New(rand.NewPCG(seed, 9309))} } //nolint:gosec // tests must repeat

func (w world) pick(from ...string) string { return from[w.IntN(len(from))] }

func (w world) target() string {
	s := "/"
	for range w.IntN(4) {
		s += w.pick("a", "a", "b", "/", "/", "mcp", "?", "*", "$", "%2F", "%61", "%C3%A9", ";")
	}
	return s
}

func (w world) pattern() string {
	s := w.pick("/", "/", "/", "/", "/", "/", "*", "")
	for range w.IntN(4) {
		s += w.pick("a", "a", "b", "/", "/", "mcp", "?", "*", "*", "***", "$", "%2A", "%24", "%2f", "%61", "é", ";")
	}
	return s + w.pick("", "", "", "$")
}

func (w world) file() string {
	var b strings.Builder
	b.WriteString(w.pick("", "", "", "\uFEFF"))
	endings := [][]string{{"\n"}, {"\n"}, {"\r\n"}, {"\r"}, {"\n", "\r\n", "\r"}}[w.IntN(5)]
	for i := range 1 + w.IntN(10) {
		switch n := w.IntN(12); {
		case n < 2 || i == 0 && n < 11:
			b.WriteString("User-agent: " + w.pick("*", "*", "*", "histor", "Histor", "other"))
		case n < 8:
			b.WriteString("Disallow: " + w.pattern() + w.pick("", "", " # why"))
		case n < 10:
			b.WriteString("Allow:" + w.pattern())
		default:
			b.WriteString(w.pick("", "# note", "Sitemap: /s.xml", "Crawl-delay: 2", " "))
		}
		b.WriteString(w.pick(endings...))
	}
	return strings.TrimRight(b.String(), w.pick("", "", "\r\n"))
}

var (
	lineEnd      = regexp.MustCompile(`\r\n|\r|\n`)
	directive    = regexp.MustCompile(`^(?i)\s*(user-agent|allow|disallow)\s*:\s*([^#]*?)\s*(#.*)?$`)
	plainSpelled = strings.NewReplacer("%61", "a", "%2f", "%2F", "é", "%C3%A9")
	literals     = strings.NewReplacer("%2A", `\*`, "%24", `\$`, `\*`, ".*")
)

type referenceRule struct {
	*regexp.Regexp
	length int
	allow  bool
}

// reference is RFC 9309 done the slow and obvious way, for the world's alphabet.
// It shares no code with the package.
func reference(file, agent string) func(target string) bool {
	rules := map[string][]referenceRule{}
	var names []string
	inRules := false
	for _, line := range lineEnd.Split(strings.TrimPrefix(file, "\uFEFF"), -1) {
		m := directive.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		if strings.EqualFold(m[1], "user-agent") {
			if inRules {
				names, inRules = nil, false
			}
			name := strings.ToLower(m[2])
			names, rules[name] = append(names, name), append([]referenceRule{}, rules[name]...)
			continue
		}
		inRules = true
		pattern := plainSpelled.Replace(m[2])
		body, anchored := strings.CutSuffix(pattern, "$")
		expression := "^" + literals.Replace(regexp.QuoteMeta(body))
		if anchored {
			expression += "$"
		}
		for _, name := range names {
			if pattern != "" {
				rules[name] = append(rules[name], referenceRule{regexp.MustCompile(expression), len(pattern), strings.EqualFold(m[1], "allow")})
			}
		}
	}
	own, named := rules[agent]
	if !named {
		own = rules["*"]
	}
	return func(target string) bool {
		longest := map[bool]int{}
		for _, r := range own {
			if r.MatchString(plainSpelled.Replace(target)) {
				longest[r.allow] = max(longest[r.allow], r.length)
			}
		}
		return longest[true] >= longest[false]
	}
}

func TestAgreesWithAnIndependentMatcher(t *testing.T) {
	w, refused := newWorld(1), 0
	for range 1500 {
		file := w.file()
		f := parse(file)
		for _, agent := range []string{"histor", "*"} {
			allows := reference(file, agent)
			for range 10 {
				target := w.target()
				got := f.Decide(agent, at(target))
				if got.Allowed != allows(target) {
					t.Fatalf("%q, %s: got %+v", file, agent, got)
				}
				if !got.Allowed {
					refused++
				}
			}
		}
	}
	if refused < 2000 {
		t.Errorf("only %d targets were refused", refused)
	}
}

func FuzzParse(f *testing.F) {
	w := newWorld(2)
	for range 20 {
		f.Add([]byte(w.file()), w.target())
	}
	f.Add([]byte("<pre>User-agent: *<br>Disallow: /</pre>"), "/a/../b")
	f.Add([]byte(inUTF16("\uFEFF"+star+"Disallow: /", true)), "/%ff?\xff")
	f.Fuzz(func(t *testing.T, data []byte, target string) {
		u := at("")
		u.Path, u.RawQuery, _ = strings.Cut(target, "?")
		file := robots.Parse(data)
		v := file.Decide("histor", u)
		lines := file.Lines()
		if (v.Rule == "") != (v.Line == 0) || v.Allowed == strings.HasPrefix(v.Rule, "Disallow") ||
			v.Line > 0 && !strings.Contains(strings.ToLower(lines[v.Line-1]), "allow") {
			t.Fatalf("the verdict %+v does not fit the file", v)
		}
		if e := file.Explain("histor", u); e.Verdict != v {
			t.Fatalf("explained %+v, decided %+v", e.Verdict, v)
		}
		if first, cause := file.FirstMatch("histor", u); (cause == "") != (first.Allowed == v.Allowed) {
			t.Fatalf("cause %q for %+v beside %+v", cause, first, v)
		}
		if slices.ContainsFunc(file.Lint("histor"), func(w robots.Warning) bool { return w.Line > len(lines) }) {
			t.Fatal("a warning is past the last line")
		}
		for _, variant := range []robots.Variant{robots.Narrowest, robots.OwnGroup, robots.Compatible} {
			fix, err := file.Fix("histor", variant, robots.Target{URL: u})
			if err != nil && variant != robots.Compatible && len(data) < robots.MaxSize/4 && len(target) < 1000 {
				t.Fatalf("%s: %v", variant, err)
			}
			if err == nil && !robots.Parse(fix.Text).Decide("histor", u).Allowed {
				t.Fatalf("%s: still refused by %q", variant, fix.Text)
			}
		}
	})
}
