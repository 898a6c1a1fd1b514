package site

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
)

// templateFuncs are the functions of every template. What only one page needs
// is a method of that page's data.
var templateFuncs = template.FuncMap{
	"asset":          assetURL,
	"changePath":     ChangePath,
	"clock":          clockTime,
	"date":           func(t time.Time) string { return t.UTC().Format(time.DateOnly) },
	"short":          func(text string) template.HTML { return Visible(Abridge(text, ShortText)) },
	"count":          plain.Count,
	"groupConcerns":  GroupConcerns,
	"groupDismissed": groupDismissed,
	"number":         plain.Number,
	"serverPath":     ServerPath,
	"visible":        Visible,
	"when":           timeElement,
}

// ServerPath returns the path of a server's page.
func ServerPath(name string) string { return "/servers/" + EscapeName(name) }

// ChangePath returns the path of a change's page.
func ChangePath(seq int64) string { return "/changes/" + strconv.FormatInt(seq, 10) }

// WithQuery returns a path with parameters, given as name and value in turn. Empty ones are left out.
func WithQuery(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Add(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// EscapeName spells a server's name for a path. Its slashes stay plain unless
// a browser or the router would then read it as another path.
func EscapeName(name string) string {
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		if segment == "" || segment == "." || segment == ".." {
			return url.PathEscape(name)
		}
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/")
}

// timeElement returns a time element, in UTC to the minute.
func timeElement(t time.Time) template.HTML {
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, t.Format(time.RFC3339), t.Format("2006-01-02 15:04 UTC")))
}

// clockTime is timeElement for a place that has already given the date.
func clockTime(t time.Time) template.HTML {
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, t.Format(time.RFC3339), t.Format("15:04")))
}

// ShortText is how many bytes of a name, a URL or a summary a page shows.
const ShortText = 600

// Abridge cuts text to about limit bytes. It keeps both ends, as an instruction
// to a model is often put last, and says how much it left out.
func Abridge(text string, limit int) string {
	if len(text) <= limit+60 {
		return text
	}
	head, tail := limit*2/3, len(text)-limit/3
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + " [… " + plain.Count(utf8.RuneCountInString(text[head:tail]), "character") + " left out …] " + text[tail:]
}

// Visible returns text from a server or a visitor as HTML in which every
// control, invisible or bidirectional character stands as its code point. A
// message in Unicode tags, which a model reads as ASCII, is spelt out.
func Visible(text string) template.HTML {
	var b strings.Builder
	text = strings.ToValidUTF8(text, "\uFFFD")
	for {
		i := strings.IndexFunc(text, Invisible)
		if i < 0 {
			return template.HTML(b.String() + template.HTMLEscapeString(text))
		}
		if message, size := tagMessage(text[i:]); len(message) > 1 {
			fmt.Fprintf(&b, `%s<span class="codepoint message">hidden in tags from U+%04X: %s</span>`,
				template.HTMLEscapeString(text[:i]), TagBase+rune(message[0]), template.HTMLEscapeString(message))
			text = text[i+size:]
			continue
		}
		r := []rune(text[i:min(i+4, len(text))])[0]
		fmt.Fprintf(&b, `%s<span class="codepoint">U+%04X</span>`, template.HTMLEscapeString(text[:i]), r)
		text = text[i+len(string(r)):]
	}
}

// TagBase is the first of the Unicode tag characters.
const TagBase = 0xE0000

// tagMessage decodes the printable tag characters that text starts with, and returns their size in it.
func tagMessage(text string) (message string, size int) {
	var b strings.Builder
	for _, r := range text {
		if r < TagBase+' ' || r > TagBase+'~' {
			break
		}
		b.WriteRune(r - TagBase)
		size += utf8.RuneLen(r)
	}
	return b.String(), size
}

// Invisible reports whether a reader would not see a character.
func Invisible(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\t' && r != '\r'
	}
	const emojiStyle, brailleBlank = 0xFE0F, 0x2800
	return r == brailleBlank || r != emojiStyle &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
