package robots_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

func TestAFixIsTheWholeFileWithLinesAdded(t *testing.T) {
	for _, c := range []struct {
		name               string
		variant            robots.Variant
		file, target, want string
		says               string
	}{
		{"above the deciding rule", "", star + "Allow: /\nDisallow: /api/ # bots", "/api/mcp",
			star + "Allow: /\nAllow: /api/mcp$\nAllow: /api/mcp/$\nDisallow: /api/ # bots", "and no other path"},
		{"a twin that is allowed needs no line", "", star + "Disallow: /mcp/", "/mcp/", star + "Allow: /mcp/$\nDisallow: /mcp/", ""},
		{"the root, with bare CR and a mark", "", "\uFEFFUser-agent: *\rDisallow: /", "", "\uFEFFUser-agent: *\rAllow: /$\rDisallow: /", ""},
		{"stars, dollars and a query", "", star + "Disallow: /", "/a*$?k=*", star + "Allow: /a%2A%24?k=%2A$\nAllow: /a%2A%24/?k=%2A$\nDisallow: /", ""},
		{"UTF-16", "", inUTF16("\uFEFFUser-agent: *\r\nDisallow: /a$\r\n", false), "/a", "User-agent: *\r\nAllow: /a$\r\nDisallow: /a$\r\n", "now UTF-8"},
		{"a shared group", "", "User-agent: other\nUser-agent: histor\nDisallow: /a$", "/a",
			"User-agent: other\nUser-agent: histor\nAllow: /a$\nDisallow: /a$", "to histor and other"},
		{"a long wildcard rule", "", star + "Disallow: /*mcp*$", "/mcp", star + "Allow: /m**cp$\nAllow: /m*cp/$\nDisallow: /*mcp*$", "also opens other paths"},
		{"dot segments", "", star + "Disallow: /b$", "/a/../b", star + "Allow: /b$\nDisallow: /b$", ""},
		{"rules in HTML", "", "<p>User-agent: *<br>Disallow: /a$</p>", "/a", "<p>User-agent: *<br>Disallow: /a$</p>\n\nUser-agent: *\nAllow: /a$\n", ""},
		{"nothing to mend", "", star + "Disallow: /b", "/a", star + "Disallow: /b", "already allowed"},
		{"an own group carries * over", robots.OwnGroup, star + "Disallow: /a$\nCrawl-delay: .5\nDisallow: /b", "/a",
			star + "Disallow: /a$\nCrawl-delay: .5\nDisallow: /b\n\nUser-agent: histor\nAllow: /a$\nDisallow: /a$\nDisallow: /b\nCrawl-delay: 0.5\n", "both places"},
		{"an own group is not joined to an open one", robots.OwnGroup, star + "Disallow: /a$\nUser-agent: other\n", "/a",
			star + "Disallow: /a$\nUser-agent: other\nDisallow:\n\nUser-agent: histor\nAllow: /a$\nDisallow: /a$\n", "histor alone"},
		{"compatible goes first", robots.Compatible, star + "Disallow: /x\nDisallow: /api/\n", "/api/mcp",
			star + "Allow: /api/mcp\nDisallow: /x\nDisallow: /api/\n", "every path that starts with /api/mcp"},
		{"opting out", robots.OptOut, star + "Allow: /\n", "/a", star + "Allow: /\n\nUser-agent: histor\nDisallow: /\n", "whole site"},
		{"opting out replaces a web page", robots.OptOut, "<html>Welcome</html>", "/a", "User-agent: histor\nDisallow: /\n", ""},
		{"opting out after opting in", robots.OptOut, "User-agent: histor\nAllow: /a\n", "/a",
			"User-agent: histor\nAllow: /a\n\nUser-agent: histor\nDisallow: /**\n", "delete those"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fix, err := parse(c.file).Fix("histor", c.variant, robots.Target{URL: at(c.target)})
			if err != nil {
				t.Fatal(err)
			}
			if string(fix.Text) != c.want || !strings.Contains(fix.Consequences, c.says) {
				t.Errorf("got %q\nwant %q\n%s", fix.Text, c.want, fix.Consequences)
			}
		})
	}
}

func TestAMessageURLIsOpenedWithAnyQuery(t *testing.T) {
	for _, rule := range []string{"/", "/messages", "/*?", "/*?*session_id=*"} {
		for _, variant := range []robots.Variant{robots.Narrowest, robots.OwnGroup} {
			old := parse(star + "Disallow: " + rule)
			fix, err := old.Fix("histor", variant, robots.Target{URL: at("/sse")}, robots.Target{URL: at("/messages?session_id=1"), AnyQuery: true})
			if err != nil {
				t.Fatal(err)
			}
			mended := robots.Parse(fix.Text)
			for _, target := range []string{"/sse", "/messages?session_id=another&v=2"} {
				if !mended.Decide("histor", at(target)).Allowed || !fix.Exact {
					t.Errorf("%q refuses %s, or is not exact", fix.Text, target)
				}
			}
			for _, target := range []string{"/messages", "/messages/all?session_id=1", "/messagesX?session_id=1"} {
				if mended.Decide("histor", at(target)).Allowed != old.Decide("histor", at(target)).Allowed {
					t.Errorf("%q moves %s", fix.Text, target)
				}
			}
		}
	}
}

func TestAFixNeverPushesARulePastTheLimit(t *testing.T) {
	const added = len("Allow: /a$\n")
	for size, want := range map[int]error{robots.MaxSize - added: nil, robots.MaxSize - added + 1: robots.ErrTooLarge, robots.MaxSize + 1: robots.ErrTooLarge} {
		f := parse(sized(star+"Disallow: /a$", "Disallow: /private", size))
		if _, err := f.Fix("histor", robots.Narrowest, robots.Target{URL: at("/a")}); !errors.Is(err, want) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
}

func TestAFixThatWouldTouchAnotherAgentIsRefused(t *testing.T) {
	// A first-match parser takes "his" for histor's group.
	_, err := parse("User-agent: his\nDisallow: /\n").Fix("histor", robots.Compatible, robots.Target{URL: at("/a")})
	if err == nil || !strings.Contains(err.Error(), "does not apply to histor") {
		t.Errorf("got %v", err)
	}
}

func twinOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	switch trimmed, slash := strings.CutSuffix(path, "/"); {
	case path == "/":
		return target
	case slash:
		return trimmed + target[len(path):]
	default:
		return path + "/" + target[len(path):]
	}
}

// checkOnlyAdds checks that taking out the added lines gives the old file.
func checkOnlyAdds(t *testing.T, old *robots.File, fix *robots.Fix) {
	t.Helper()
	lines := robots.Parse(fix.Text).Lines()
	for _, added := range slices.Backward(fix.Added) {
		if lines[added.Number-1] != added.Text {
			t.Fatalf("%q: line %d is not %q", fix.Text, added.Number, added.Text)
		}
		lines = slices.Delete(lines, added.Number-1, added.Number)
	}
	if !slices.Equal(lines, old.Lines()) {
		t.Fatalf("%q has lost lines of %q", fix.Text, old.Lines())
	}
}

func TestAFixOpensTheTargetAndItsTwinAndMovesNothingElse(t *testing.T) {
	w, exact, padded := newWorld(3), 0, 0
	for exact < 600 {
		file, target := w.file(), w.target()
		old := parse(file)
		if old.Decide("histor", at(target)).Allowed {
			continue
		}
		pair := []string{plainSpelled.Replace(target), plainSpelled.Replace(twinOf(target))}
		others := []string{target + "x", target + "/x", target + "?", target + "//", "/x" + target}
		for range 25 {
			others = append(others, w.target())
		}
		for _, variant := range []robots.Variant{robots.Narrowest, robots.OwnGroup} {
			fix, err := old.Fix("histor", variant, robots.Target{URL: at(target)})
			if err != nil {
				t.Fatalf("%s of %q for %s: %v", variant, file, target, err)
			}
			checkOnlyAdds(t, old, fix)
			if allows := reference(string(fix.Text), "histor"); !allows(pair[0]) || !allows(pair[1]) {
				t.Fatalf("%q refuses one of %q", fix.Text, pair)
			}
			for _, agent := range []string{"histor", "other", "*"} {
				before, after := reference(file, agent), reference(string(fix.Text), agent)
				for _, other := range append(others, pair...) {
					mayOpen := slices.Contains(pair, plainSpelled.Replace(other)) || !fix.Exact
					if agent != "histor" && variant == robots.OwnGroup {
						mayOpen = false
					}
					if was, is := before(other), after(other); was != is && (was || !mayOpen) {
						t.Fatalf("mending %q for %s moves %s for %s:\n%q", file, target, other, agent, fix.Text)
					}
				}
			}
			if fix.Exact {
				exact++
				continue
			}
			padded++
			outranks := func(r robots.Rule) bool { return !r.Allow && r.Length > min(len(pair[0]), len(pair[1]))+1 }
			if !slices.ContainsFunc(old.Rules("histor"), outranks) {
				t.Fatalf("%q is not exact, though no rule is longer than %q", fix.Text, pair)
			}
		}
	}
	if padded == 0 {
		t.Error("no long wildcard rule came up")
	}
}

func TestACompatibleFixSatisfiesBothParsers(t *testing.T) {
	w, changed := newWorld(4), 0
	for range 2500 {
		file, target := w.file(), w.target()
		fix, err := parse(file).Fix("histor", robots.Compatible, robots.Target{URL: at(target)})
		if err != nil {
			// Only where the parsers choose different groups, or read a path differently.
			if !strings.Contains(err.Error(), "does not apply") && !startsDoubled(target) {
				t.Fatalf("%q for %s: %v", file, target, err)
			}
			continue
		}
		checkOnlyAdds(t, parse(file), fix)
		if first, _ := robots.Parse(fix.Text).FirstMatch("histor", at(target)); !first.Allowed || !reference(string(fix.Text), "histor")(target) {
			t.Fatalf("%q refuses %s", fix.Text, target)
		}
		changed += min(len(fix.Added), 1)
	}
	if changed < 200 {
		t.Errorf("only %d files were mended", changed)
	}
}

func TestOptingOutClosesEverythingToTheAgentAlone(t *testing.T) {
	w := newWorld(5)
	for range 400 {
		file := w.file()
		fix, err := parse(file).Fix("histor", robots.OptOut)
		if err != nil {
			t.Fatalf("%q: %v", file, err)
		}
		checkOnlyAdds(t, parse(file), fix)
		ours, before, after := reference(string(fix.Text), "histor"), reference(file, "other"), reference(string(fix.Text), "other")
		for range 10 {
			if target := w.target(); ours(target) || before(target) != after(target) {
				t.Fatalf("%q is wrong about %s", fix.Text, target)
			}
		}
	}
}

func TestEveryRealFileCanBeMended(t *testing.T) {
	mended := 0
	for _, data := range corpusFiles(t) {
		f := robots.Parse(data)
		targets := probes(f, 4)
		for _, target := range []string{"/api/mcp", targets[len(targets)-1]} {
			for _, variant := range []robots.Variant{robots.Narrowest, robots.OwnGroup, robots.Compatible} {
				fix, err := f.Fix("histor", variant, robots.Target{URL: at(target)})
				if err != nil || !robots.Parse(fix.Text).Decide("histor", at(target)).Allowed {
					t.Fatalf("%s for %s of %.200q: %v", variant, target, data, err)
				}
				mended += min(len(fix.Added), 1)
			}
		}
	}
	if mended < 500 {
		t.Errorf("only %d fixes added a line", mended)
	}
}
