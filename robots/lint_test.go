package robots_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

func TestTheAdviceOnAnUnusualSpaceMendsTheLine(t *testing.T) {
	advised := regexp.MustCompile(`as (".*")$`)
	for _, space := range []string{"\u00A0", "\u202F", "\u3000", "\u200B", " \u00A0 ", "\xA0"} {
		for _, file := range []string{
			"User-agent:_*\nDisallow:_/à/", "User-agent: *_\nDisallow: /à/_# why", "User-agent_: *\n_Disallow: /à/", "\n_User-agent: *\nDisallow_:_/à/",
		} {
			if space == "\xA0" {
				file = strings.ReplaceAll(file, "à", "%C3%A0")
			}
			f := parse(strings.ReplaceAll(file, "_", space))
			lines := f.Lines()
			for _, w := range f.Lint("histor") {
				if w.Problem != robots.ProblemSpace {
					t.Fatalf("%q draws %s", lines, w)
				}
				lines[w.Line-1], _ = strconv.Unquote(advised.FindStringSubmatch(w.Message)[1])
			}
			if mended := parse(strings.Join(lines, "\n")); mended.Decide("histor", at("/à/x")).Allowed || len(mended.Lint("histor")) > 0 {
				t.Errorf("%q is not mended", lines)
			}
		}
	}
	if warnings := parse(star + "Disallow: /voilà\nDisallow: /a\u00A0b\n\u00A0\n").Lint("histor"); len(warnings) > 0 {
		t.Errorf("got %v", warnings)
	}
}
