package robots_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

func TestExplainListsTheGroupsAndTheLosers(t *testing.T) {
	f := parse(star + "Allow: /\nDisallow: /x\nUser-agent: b\nAllow: /api/mcp\n\nUser-agent: c\n" + star + "Disallow: /api/\nAllow: /a*\nSitemap: /s")
	got := f.Explain("histor", at("/api/mcp"))
	want := robots.Explanation{
		Verdict:  f.Decide("histor", at("/api/mcp")),
		Target:   "/api/mcp",
		Groups:   []robots.Span{{First: 1, Last: 3}, {First: 7, Last: 10}},
		WhyGroup: "No group names histor, so the * groups on lines 1 and 8 apply, merged.",
		Winner:   &robots.Rule{Text: "Disallow: /api/", Line: 9, Length: 5},
		Losers:   []robots.Rule{{Text: "Allow: /a*", Line: 10, Allow: true, Length: 3}, {Text: "Allow: /", Line: 2, Allow: true, Length: 1}},
		WhyRule:  "Of the 3 rules that match /api/mcp, none is longer than line 9, with a length of 5; their order does not count.",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestExplainHasASentenceForEachCase(t *testing.T) {
	for _, c := range [][3]string{
		{"", "/a", "There are no groups"},
		{"User-agent: b", "/a", "there is no * group"},
		{star + "Disallow: /\nUser-agent: histor", "/a", "and the * rules do not"},
		{star + "Disallow: /a\nAllow: /a", "/a", "a tie goes to Allow"},
		{star + "Disallow: /a", "/b/../a", "resolves the path to /a. Line 2 is the only"},
		{star + "Disallow: /", "/robots.txt", "always allowed"},
	} {
		if e := parse(c[0]).Explain("histor", at(c[1])); !strings.Contains(e.WhyGroup+e.WhyRule, c[2]) {
			t.Errorf("%q: got %+v", c[0], e)
		}
	}
}

func TestLintFindsEachMistakeAndNothingElse(t *testing.T) {
	const hidden = star + "Disallow: /private/x\nUser-agent: histor\n"
	for file, want := range map[string]string{
		star + "Disallow:\nAllow: /a\nSitemap: https://example.com/s\nHost: a\nContent-Signal: b\nfollow: x\nCrawl-delay: 0": "",
		"Disallow: /a\nCrawl-delay: 1\nAllow: /b\n" + star:                                                                   "1 rule-before-group,3 rule-before-group,",
		"Useragent: *\nUser agent: *\nUser-agent *\n":                                                                        "1 misspelt-directive,2 misspelt-directive,3 misspelt-directive,",
		star + "Dissalow: /a\nalow: /b\nDisallow /c:d\n":                                                                     "2 misspelt-directive,3 misspelt-directive,4 misspelt-directive,",
		star + "Disallow: api/\nAllow: *.js\nDisallow: http://a.example/":                                                    "2 no-leading-slash,3 no-leading-slash,4 no-leading-slash,",
		hidden + "Allow: /mcp":                                         "3 hides-star-group,",
		hidden + "Allow: /mcp\nDisallow: /private":                     "",
		hidden + "Disallow: /":                                         "",
		"\n<!DOCTYPE html>\n<title>Just a moment...</title>\nallow: 1": "0 html-page,",
		"<pre>\n" + star + "Disallow: /":                               "0 html-page,",
		"<!-- cached -->\n<html>":                                      "0 html-page,",
		sized(star, "Allow: /", robots.MaxSize+1):                      "0 too-large,",
		inUTF16("\uFEFF"+star, false):                                  "0 utf-16,",
		"User-agent: a, histor\nDisallow: /":                           "1 agent-name,",
		star + "Crawl-delay: 1\n\nUser-agent: b\nDisallow: /":          "4 joined-group,",
		star + "Allow: /\nCrawl-delay: 5s\nUser-agent: b":              "3 bad-crawl-delay,",
	} {
		got := ""
		for _, w := range parse(file).Lint("histor") {
			got += fmt.Sprintf("%d %s,", w.Line, w.Problem)
		}
		if got != want {
			t.Errorf("%.80q: got %q, want %q", file, got, want)
		}
	}
	if n := len(parse(strings.Repeat("Allow: /\n", 1000)).Lint("histor")); n != 20 {
		t.Errorf("got %d warnings of one kind", n)
	}
}

func TestAFirstLinePastTheLimitIsSaidToLeaveNothing(t *testing.T) {
	warnings := robots.Parse([]byte(strings.Repeat("x", robots.MaxSize+1))).Lint("histor")
	if len(warnings) == 0 || !strings.HasSuffix(warnings[0].Message, "so nothing is read") {
		t.Errorf("got %+v", warnings)
	}
}
