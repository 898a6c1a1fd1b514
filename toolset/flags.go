package toolset

import (
	"maps"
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

// scanner finds the text that earns a flag.
type scanner struct {
	earlier  []Tool          // the old list, in a comparison
	places   map[string]bool // where its links lead, once needed
	own      ownNames
	sentence sentence
}

func newScanner(before, after *List) scanner {
	return scanner{earlier: before.tools(), own: ownNames{tools: slices.Concat(before.tools(), after.tools())}}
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
	var hadPlaces map[string]bool
	for _, p := range is {
		marks := s.marks(p)
		if len(marks) > 0 && had == nil {
			had, hadPlaces = map[markKey]int{}, placesOf(was)
			for _, earlier := range was {
				if !kept[earlier.text] {
					for _, m := range s.marks(earlier) {
						had[m.markKey]++
					}
				}
			}
		}
		for _, m := range marks {
			if had[m.markKey]--; had[m.markKey] >= 0 || m.flag == FlagNewURL && (hadPlaces[m.what] || s.listed(m.what)) {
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
	marks := append(s.suspicions(p), links(p.text)...)
	for _, h := range hiddenText(p.text) {
		for _, link := range links(h.decoded) {
			marks = append(marks, mark{link.markKey, h.start, h.end})
		}
	}
	return marks
}

// suspicions returns the marks that need no earlier text to compare with.
func (s *scanner) suspicions(p jsonString) []mark {
	if isPlainWord(p.text) && !isParameter(p.at) || isIcon(p.at) && strings.HasPrefix(p.text, "data:image/") {
		return nil
	}
	marks := s.steering(p)
	if p.text == p.at.name && isParameter(p.at) && secretNames[bareName(p.text)] && strings.HasPrefix(p.at.pointer(), "/inputSchema/") {
		marks = append(marks, mark{markKey{FlagSecretRequest, bareName(p.text)}, 0, len(p.text)})
	}
	for _, h := range hiddenText(p.text) {
		marks = append(marks, h.mark)
		for _, m := range s.steering(jsonString{h.decoded, p.at}) {
			marks = append(marks, mark{m.markKey, h.start, h.end})
		}
	}
	return marks
}

// isPlainWord is true of most of a list's strings, which need no reading.
func isPlainWord(s string) bool {
	for i := range len(s) {
		if i == shortestBase64-1 || !asciiWord[s[i]] || s[i] == '_' {
			return false
		}
	}
	return true
}

func isParameter(v *value) bool { return v.parent != nil && v.parent.name == "properties" }

func isIcon(v *value) bool {
	return v.name == "src" && v.parent != nil && v.parent.parent != nil && v.parent.parent.name == "icons"
}

// steering marks the sentences that match a rule of [steerings].
func (s *scanner) steering(p jsonString) (marks []mark) {
	text, isName := p.text, false
	if !strings.Contains(text, " ") && strings.Count(text, "_") >= 2 { // a name may be a sentence too
		text, isName = strings.ReplaceAll(text, "_", " "), true
	} else if isPlainWord(text) {
		return nil
	}
	for start, end := range sentences(text) {
		for _, r := range s.judge(text[start:end], p.at) {
			if isName && r.kind.flag == FlagSecretRequest { // send_user_password says what a tool does
				continue
			}
			what := string(s.sentence.folded)
			if strings.Contains(what, "<") { // a block's content counts, so that rewriting it is news
				if content, _, closed := strings.Cut(firstRunes(text[start:], 4*longestSentence), "</"); closed {
					what += content
				}
			}
			if mayHoldTimestamp(what) {
				what = withoutTimestamps(what)
			}
			from := start
			if end-start > excerptLength {
				from += r.offsetIn(text[start:end])
			}
			marks = append(marks, mark{markKey{r.kind.flag, what}, from, end})
		}
	}
	return marks
}

// judge returns the rules that a sentence of a value matches. Few match any, and
// only for those does it matter whose tools and credentials they speak of.
func (s *scanner) judge(text string, at *value) []*rule {
	s.sentence.read(text)
	if s.sentence.matched() == nil {
		return nil
	}
	s.own.excuse(&s.sentence, at)
	return s.sentence.matched()
}

// listed is true of a place that any tool of the old list linked to.
func (s *scanner) listed(place string) bool {
	if s.places == nil {
		s.places = map[string]bool{}
		for _, tool := range s.earlier {
			maps.Copy(s.places, placesOf(allStrings(tool.tree())))
		}
	}
	return s.places[place]
}

func placesOf(all []jsonString) map[string]bool {
	set := map[string]bool{}
	for _, p := range all {
		for _, link := range links(p.text) {
			set[link.what] = true
		}
	}
	return set
}
