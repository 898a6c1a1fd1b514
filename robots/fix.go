package robots

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Variant is a way to mend a file.
type Variant string

// The variants of a fix.
const (
	// Narrowest adds an Allow for just the targets to the group that refuses
	// them. It is what the empty Variant means.
	Narrowest Variant = "narrowest"
	// OwnGroup opens the targets to the agent alone, in a group that repeats
	// the * rules it was bound by.
	OwnGroup Variant = "own-group"
	// Compatible puts a plain Allow first, which first-match parsers obey too.
	// It opens every path that starts like a target.
	Compatible Variant = "compatible"
	// OptOut forbids the agent the whole site. It needs no targets.
	OptOut Variant = "opt-out"
)

// ErrTooLarge is why a file is not mended if it is past MaxSize, or would be:
// each added line would push another out of reach.
var ErrTooLarge = errors.New("the mended robots.txt would be past the size limit of 512 KiB, where rules are lost; shorten the file first")

// Target is a URL to be allowed. Its trailing-slash twin is allowed with it,
// because servers often redirect from one to the other.
type Target struct {
	URL *url.URL
	// AnyQuery is for a URL whose query differs each time, such as the message
	// URL of an event stream. Its path is allowed with any query, and no twin.
	AnyQuery bool
}

// Line is a line of a mended file.
type Line struct {
	Number int    `json:"line"`
	Text   string `json:"text"`
}

// Fix is a mended file. It differs from the old one only by added lines, and by
// being UTF-8 if that was UTF-16.
type Fix struct {
	// Text is the whole file.
	Text []byte
	// Added holds the new lines in order, numbered as they stand in Text. It is
	// empty if there was nothing to mend.
	Added []Line
	// Exact reports that no verdict moved but those of the targets and twins.
	// It is false for Compatible and OptOut, and where a wildcard rule is longer
	// than a target itself: only an Allow with wildcards can outrank that.
	Exact bool
	// Consequences says, for the file's owner, what changes and for whom.
	Consequences string
}

// Fix mends the file so that agent may request the targets, or for OptOut so
// that it may request nothing. The result is parsed again and proved before it
// is returned: the targets are allowed, and every old rule and delay still
// binds whom it bound.
func (f *File) Fix(agent string, variant Variant, targets ...Target) (*Fix, error) {
	if f == nil || variant == OptOut && f.isPage() {
		f = &File{}
	}
	m := &mender{old: f, agent: productToken(trim(agent)), token: f.groupFor(agent), exact: true}
	if m.agent == "" {
		return nil, fmt.Errorf("%q is not an agent's name", agent)
	}
	if f.cut {
		return nil, ErrTooLarge
	}
	switch variant {
	case Narrowest, "":
		m.narrowest(targets)
	case OwnGroup:
		if m.agent == "*" {
			return nil, errors.New("a group of its own needs an agent's name, not *")
		}
		m.ownGroup(targets)
	case Compatible:
		m.compatible(targets)
	case OptOut:
		m.optOut()
	default:
		return nil, fmt.Errorf("%q is not a variant of a fix", variant)
	}
	fix := m.render()
	if len(fix.Text) > MaxSize {
		return nil, ErrTooLarge
	}
	if err := m.prove(fix, variant); err != nil {
		return nil, fmt.Errorf("no fix of this kind could be proved: %w", err)
	}
	return fix, nil
}

// goal is one request-target, in normal form, that is to be allowed.
type goal struct {
	target   string
	anyQuery bool
}

// mender gathers the lines of one fix.
type mender struct {
	old   *File
	agent string // the agent's own token
	token string // the token of the groups that bind it in the old file

	goals  []goal
	grants []*rule          // the rules that change verdicts
	above  map[int][]string // new lines, by the old line that they stand above
	tail   []string         // new lines at the end
	exact  bool
	notes  []string
}

func (m *mender) note(format string, args ...any) {
	if s := fmt.Sprintf(format, args...); !slices.Contains(m.notes, s) {
		m.notes = append(m.notes, s)
	}
}

// aim sets the goals: every form of each target that is refused.
func (m *mender) aim(targets []Target, refused func(*url.URL) bool) {
	for _, t := range targets {
		if !refused(t.URL) {
			continue
		}
		sent := requestTarget(t.URL)
		forms := []string{sent}
		if !t.AnyQuery {
			forms = append(forms, twin(sent))
		}
		for _, form := range forms {
			for _, target := range []string{form, resolveDots(form)} {
				if g := (goal{target, t.AnyQuery && strings.Contains(target, "?")}); !slices.Contains(m.goals, g) {
					m.goals = append(m.goals, g)
				}
			}
		}
	}
}

func (m *mender) refused(u *url.URL) bool { return !m.old.Decide(m.agent, u).Allowed }

// twin adds a trailing slash to a target's path, or takes it away.
func twin(target string) string {
	path, _, _ := strings.Cut(target, "?")
	query := target[len(path):]
	switch {
	case path == "/":
		return target
	case strings.HasSuffix(path, "/"):
		return path[:len(path)-1] + query
	default:
		return path + "/" + query
	}
}

// literal spells part of a target in normal form as a pattern.
var literal = strings.NewReplacer("*", "%2A", "$", "%24").Replace

func (m *mender) grant(allow bool, spelt string) string {
	r := &rule{pattern: compile(spelt), spelt: spelt, allow: allow}
	m.grants = append(m.grants, r)
	return r.String()
}

// refusal returns the rule that refuses a target despite the grants so far.
func (m *mender) refusal(target string) *rule {
	r := m.old.strongest(m.token, target)
	if r.allows() || slices.ContainsFunc(m.grants, func(g *rule) bool { return g.outranks(r) && g.matches(target) }) {
		return nil
	}
	return r
}

// open returns the narrowest line that outranks a goal's refusal, and what it opens.
func (m *mender) open(g goal, refusal *rule) (line, opens string) {
	if g.anyQuery {
		path, _, _ := strings.Cut(g.target, "?")
		spelt := literal(path) + "?"
		// At the end of a pattern, a wildcard adds length and nothing else.
		return m.grant(true, spelt+strings.Repeat("*", max(0, refusal.length-len(spelt)))), path + " with any query"
	}
	spelt := literal(g.target) + "$"
	if short := refusal.length - len(spelt); short > 0 {
		spelt = m.pad(g.target, short)
		m.exact = false
		m.note("Line %d is longer than any exact Allow for %s can be, so %s is padded with * and also opens other paths that fit it; "+
			"to avoid that, shorten line %d instead.", refusal.line, g.target, spelt, refusal.line)
	}
	return m.grant(true, spelt), g.target
}

// pad returns an anchored pattern for target with n wildcards in one place. It
// picks the place where they open the fewest of some likely paths.
func (m *mender) pad(target string, n int) string {
	best, fewest := 1, -1
	for i := min(2, len(target)); i <= min(len(target), 32); i++ {
		if strings.Contains(target[max(0, i-2):i], "%") {
			continue
		}
		opened := 0
		for _, filler := range []string{"x", "/", "/x/", "?x=", target} {
			if !m.old.strongest(m.token, target[:i]+filler+target[i:]).allows() {
				opened++
			}
		}
		// At the edge of a segment, wildcards take in whole folders.
		if i == len(target) || target[i] == '/' || target[i-1] == '/' {
			opened += 10
		}
		if fewest < 0 || opened < fewest {
			best, fewest = i, opened
		}
	}
	return literal(target[:best]) + strings.Repeat("*", n) + literal(target[best:]) + "$"
}

// openGoals gives place a line for each goal that is still refused, and returns
// what they open.
func (m *mender) openGoals(place func(refusal *rule, line string)) []string {
	var opened []string
	for _, g := range m.goals {
		if r := m.refusal(g.target); r != nil {
			line, opens := m.open(g, r)
			place(r, line)
			opened = append(opened, opens)
		}
	}
	return opened
}

// lead puts the sentence on what the fix does before any other notes.
func (m *mender) lead(opened []string, whom string) {
	s := fmt.Sprintf("This opens %s to %s", list(opened), whom)
	switch {
	case len(opened) == 0:
		s = fmt.Sprintf("Nothing needs to change: %s is already allowed.", m.agent)
	case m.exact:
		s += ", and no other path."
	default:
		s += "."
	}
	m.notes = slices.Insert(m.notes, 0, s)
}

// audience names the agents that obey the groups which got new lines.
func (m *mender) audience() string {
	tokens := []string{m.token}
	seen := map[string]bool{strings.ToLower(m.token): true, "": true}
	for g := range m.old.groupsOf(m.token) {
		if !slices.ContainsFunc(g.rules, func(r rule) bool { return m.above[r.line] != nil }) {
			continue
		}
		for _, member := range g.members {
			if key := strings.ToLower(member.token); !seen[key] {
				seen[key] = true
				tokens = append(tokens, member.token)
			}
		}
	}
	if i := slices.Index(tokens, "*"); i >= 0 {
		tokens[i] = "every crawler without a group of its own"
	}
	return list(tokens)
}

func (m *mender) narrowest(targets []Target) {
	m.aim(targets, m.refused)
	opened := m.openGoals(m.insert)
	m.lead(opened, m.audience())
	if slices.ContainsFunc(m.grants, func(r *rule) bool { return r.anchored }) {
		m.note("Parsers older than RFC 9309 do not know $, and decide as before.")
	}
}

func (m *mender) ownGroup(targets []Target) {
	m.aim(targets, m.refused)
	var lines []string
	m.lead(m.openGoals(func(_ *rule, line string) { lines = append(lines, line) }), m.agent+" alone")
	if len(lines) == 0 {
		return
	}
	if m.token == "*" {
		for _, r := range m.old.rulesOf("*") {
			if r.length > 0 {
				lines = append(lines, r.String())
			}
		}
		if d := m.old.CrawlDelay("*"); d > 0 {
			lines = append(lines, "Crawl-delay: "+strconv.FormatFloat(d.Seconds(), 'f', -1, 64))
		}
		m.note("A group of its own replaces the * group for %s, so it repeats the * rules; make later changes to them in both places.", m.agent)
	} else {
		m.note("The new group is merged with those that already name %s.", m.agent)
	}
	m.appendGroup(m.agent, lines...)
}

func (m *mender) compatible(targets []Target) {
	m.aim(targets, func(u *url.URL) bool {
		v, _ := m.old.FirstMatch(m.agent, u)
		return !v.Allowed || m.refused(u)
	})
	// The shorter of two twins comes first, as its line may serve both.
	slices.SortStableFunc(m.goals, func(a, b goal) int { return len(a.target) - len(b.target) })
	e, _ := m.old.entryFor(m.agent)
	var prefixes, opened []string
	for _, g := range m.goals {
		prefix := g.target
		if g.anyQuery {
			prefix, _, _ = strings.Cut(prefix, "?")
		}
		var top *rule
		switch {
		case slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(prefix, p) }):
			continue
		case !e.first(firstMatchTarget(g.target)).allowsFirst():
			top = &e.rules[0].rule
		case m.refusal(g.target) != nil:
			top = m.old.rulesOf(m.token)[0]
		default:
			continue
		}
		m.insert(top, m.grant(true, literal(prefix)))
		m.exact = false
		prefixes, opened = append(prefixes, prefix), append(opened, "every path that starts with "+prefix)
	}
	m.openGoals(m.insert)
	m.lead(opened, m.audience())
	if len(opened) > 0 {
		m.note("First-match parsers, such as Python's up to 3.12, obey it too. For the rest, a longer Disallow still holds.")
	}
}

func (m *mender) optOut() {
	var own []*rule
	if m.token == m.agent {
		own = m.old.rulesOf(m.token)
	}
	if closesAll(own) {
		m.note("Nothing needs to change: %s is already forbidden everything.", m.agent)
		return
	}
	m.exact = false
	m.appendGroup(m.agent, m.grant(false, "/"+strings.Repeat("*", longestAllow(own))))
	if m.agent == "*" {
		m.note("This forbids the whole site to every crawler without a group of its own, search engines included.")
	} else {
		m.note("This forbids the whole site to every crawler that goes by %s; nothing changes for any other.", m.agent)
	}
	if longestAllow(own) > 0 {
		m.note("The * make the rule longer than the Allow lines for %s; delete those, and \"Disallow: /\" is enough.", m.agent)
	}
}

func longestAllow(rules []*rule) int {
	longest := 0
	for _, r := range rules {
		if r.allow {
			longest = max(longest, r.length)
		}
	}
	return longest
}

// closesAll reports whether one of the rules forbids every path and outranks
// every Allow.
func closesAll(rules []*rule) bool {
	longest := longestAllow(rules)
	return slices.ContainsFunc(rules, func(r *rule) bool {
		text := strings.TrimRight(r.text, wildcard)
		everything := (text == "/" || text == "") && (!r.anchored || text != r.text)
		return !r.allow && everything && r.length > longest
	})
}
