package web

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
)

// templateFuncs are the functions of every template. What only one page needs
// is a method of that page's data.
var templateFuncs = template.FuncMap{
	"asset":      assetURL,
	"count":      plain.Count,
	"number":     plain.Number,
	"serverPath": serverPath,
	"visible":    visible,
	"when":       when,
}

// serverPath returns the path of a server's page.
func serverPath(name string) string { return "/servers/" + escapeName(name) }

// escapeName spells a server's name for a path. Its slashes stay plain unless
// a browser or the router would then read it as another path.
func escapeName(name string) string {
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		if segment == "" || segment == "." || segment == ".." {
			return url.PathEscape(name)
		}
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/")
}

// when returns a time element, in UTC to the minute.
func when(t time.Time) template.HTML {
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, t.Format(time.RFC3339), t.Format("2006-01-02 15:04 UTC")))
}

// visible returns text from a server or a visitor as HTML in which every
// control, invisible or bidirectional character stands as its code point.
func visible(text string) template.HTML {
	var b strings.Builder
	text = strings.ToValidUTF8(text, "\uFFFD")
	for {
		i := strings.IndexFunc(text, invisible)
		if i < 0 {
			return template.HTML(b.String() + template.HTMLEscapeString(text))
		}
		r := []rune(text[i:min(i+4, len(text))])[0]
		fmt.Fprintf(&b, `%s<span class="codepoint">U+%04X</span>`, template.HTMLEscapeString(text[:i]), r)
		text = text[i+len(string(r)):]
	}
}

func invisible(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\t' && r != '\r'
	}
	const emojiStyle = 0xFE0F
	return r != emojiStyle &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
