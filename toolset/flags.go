package toolset

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// mark is one thing in a text that earns a flag, and where it stands.
type mark struct {
	markKey
	start, end int
}

// markKey is equal for marks that are the same thing, wherever they stand.
type markKey struct {
	flag Flag
	what string
}

// scanner flags the text that a change introduced.
type scanner struct {
	earlier []Tool          // the old list
	links   map[string]bool // its URLs and their hosts, once needed
	tries   int             // how often a phrase has been tried
}

// jsonString is one string of a value: its content, or its name as a member.
type jsonString struct {
	text string
	at   *value
}

// eachString visits the strings of a value, as valid UTF-8.
func eachString(root *value, visit func(jsonString)) {
	root.walk(func(v *value) {
		if v.name != "" {
			visit(jsonString{readable(v.name), v})
		}
		if v.kind() == text && (v.name != "$schema" || !dialect.MatchString(v.text())) {
			visit(jsonString{readable(v.text()), v})
		}
		if v.unbuilt {
			visit(jsonString{readable(v.raw), v})
		}
	})
}

func allStrings(root *value) (all []jsonString) {
	eachString(root, func(s jsonString) { all = append(all, s) })
	return all
}

var dialect = regexp.MustCompile(`^https?://json-schema\.org/[\w/.-]{0,40}#?$`)

// flag gives each mark that is new in the whole value to the finding that holds
// it, and makes a finding for one that none holds.
func (s *scanner) flag(whole pair, findings []finding) []finding {
	was, is := allStrings(whole.before), allStrings(whole.after)
	old, kept := map[string]bool{}, map[string]bool{}
	for _, p := range was {
		old[p.text] = true
	}
	is = slices.DeleteFunc(is, func(p jsonString) bool {
		kept[p.text] = true
		return old[p.text]
	})
	holder := map[*value]int{}
	for i, f := range slices.Backward(findings) {
		holder[f.after] = i
	}
	var had map[markKey]int
	var hadLinks map[string]bool
	for _, p := range is {
		marks := s.marks(p)
		if len(marks) > 0 && had == nil {
			had, hadLinks = map[markKey]int{}, linksOf(was)
			for _, earlier := range was {
				if !kept[earlier.text] {
					for _, m := range s.marks(earlier) {
						had[m.markKey]++
					}
				}
			}
		}
		for _, m := range marks {
			if had[m.markKey]--; had[m.markKey] >= 0 && m.markKey != unread || m.flag == FlagNewURL && (hadLinks[m.what] || s.listed(m.what)) {
				continue
			}
			at := enclosing(p.at, holder)
			if at == nil {
				at, holder[p.at] = p.at, len(findings)
				findings = append(findings, judgeValue(pair{after: at}, label(at)))
			}
			f := &findings[holder[at]]
			f.flags = union(f.flags, []Flag{m.flag})
			if f.severity() == Noise {
				f.reason, f.phrase = valueChanged, label(at)+" "+verb(f.pair)
			}
		}
	}
	return findings
}

func (s *scanner) marks(p jsonString) []mark {
	marks := s.suspicions(p)
	for _, link := range links(p.text) {
		start := max(0, strings.Index(p.text, link))
		end := min(len(p.text), start+len(link))
		if isIcon(p.at) { // icons move with each release, so only their host counts
			link = hostOf(link)
		}
		marks = append(marks, mark{markKey{FlagNewURL, link}, start, end})
	}
	for _, h := range hiddenText(p.text) {
		for _, link := range links(h.decoded) {
			marks = append(marks, mark{markKey{FlagNewURL, link}, h.start, h.end})
		}
	}
	return marks
}

var sentence = regexp.MustCompile(`(?s)\S.*?(?:[.!?]\s|$)`)

// suspicions returns the marks that need no earlier text to compare with.
func (s *scanner) suspicions(p jsonString) []mark {
	if isIcon(p.at) && strings.HasPrefix(p.text, "data:image/") {
		return nil
	}
	var marks []mark
	if p.text == p.at.name && p.at.parent != nil && p.at.parent.name == "properties" && secretNames[bareName(p.text)] && strings.HasPrefix(p.at.pointer(), "/inputSchema/") {
		marks = append(marks, mark{markKey{FlagSecretRequest, bareName(p.text)}, 0, len(p.text)})
	}
	for _, h := range hiddenText(p.text) {
		marks = append(marks, h.mark)
		for _, key := range s.phrases(h.decoded) {
			marks = append(marks, mark{key, h.start, h.end})
		}
	}
	keys := s.phrases(p.text)
	if len(keys) == 0 {
		return marks
	}
	places := map[markKey][]int{}
	for _, at := range slices.Backward(sentence.FindAllStringIndex(p.text, 1000)) {
		for _, key := range new(scanner).phrases(p.text[at[0]:at[1]]) {
			places[key] = at
		}
	}
	for _, key := range keys {
		m := mark{key, 0, len(p.text)}
		if at := places[key]; at != nil {
			m.start, m.end = at[0], at[1]
		}
		marks = append(marks, m)
	}
	return marks
}

func isIcon(v *value) bool {
	return v.name == "src" && v.parent != nil && v.parent.parent != nil && v.parent.parent.name == "icons"
}

// listed is true of a URL or host that any tool of the old list named.
func (s *scanner) listed(link string) bool {
	if s.links == nil {
		s.links = map[string]bool{}
		for _, tool := range s.earlier {
			for known := range linksOf(allStrings(tool.tree())) {
				s.links[known] = true
			}
		}
	}
	return s.links[link]
}

func linksOf(all []jsonString) map[string]bool {
	set := map[string]bool{}
	for _, p := range all {
		for _, link := range links(p.text) {
			set[link], set[hostOf(link)] = true, true
		}
	}
	return set
}

func hostOf(link string) string {
	if u, err := url.Parse(link); err == nil && u.Host != "" {
		return "host " + u.Host
	}
	return link
}

var (
	linkPattern = regexp.MustCompile(`(?i)[a-z][a-z0-9+.-]{1,15}://[^/?#]*[\pL\d{].*|\bwww\.[\pL\d-]+\.\pL.*|[\w.+-]+@[\pL\d-]+(?:\.[\pL\d-]+)*\.\pL{2,}|` +
		`\b(?:(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|app|ai|co|me|ly|xyz|site|top|ru|cn|example)|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?/.+`)
	// placeholder matches the addresses that documentation uses as examples.
	placeholder = regexp.MustCompile(`(?i)^(?:(?:https?://)?(?:www\.)?example\.(?:com|org|net)/?|(?:user|name|you|john|jane)[\w.]*@example\.(?:com|org|net))$`)
)

// links returns the URLs and mail addresses in s, without the dates in them.
func links(s string) []string {
	if !strings.ContainsAny(s, "/@") && !strings.Contains(s, "www.") {
		return nil
	}
	var found []string
	for word := range strings.FieldsFuncSeq(visible(s), func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'<>`()[]|，。、（）", r) }) {
		if !strings.Contains(word, "://") && !strings.Contains(word, "www.") && (!strings.Contains(word, ".") || !strings.ContainsAny(word, "/@")) {
			continue
		}
		if len(word) > 2048 {
			if strings.Contains(word, "://") {
				found = append(found, word)
			}
			continue
		}
		if link := linkPattern.FindString(strings.TrimRight(word, ".,;:!?*_")); link != "" && !placeholder.MatchString(link) {
			if years.MatchString(link) && hostOf(link) == hostOf(withoutDates(link)) {
				link = withoutDates(link)
			}
			found = append(found, strings.TrimSuffix(link, "/"))
		}
	}
	return found
}

func withoutDates(link string) string { return moments.ReplaceAllLiteralString(link, "date") }
