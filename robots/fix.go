package robots

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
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
	// PathPattern is for a path that differs each time. It is URL's escaped path
	// with * for each part that does, such as "/*/messages". The fix is
	// then not Exact.
	PathPattern string
	// Guessed says that what differs each time is not known for sure, so that a
	// fix which opens the target has a Doubt.
	Guessed bool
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
	// Appendix has the same effect as Added when it is put at the end of the old
	// file, which Added itself has not: it names the groups that its rules are for.
	// It is empty for Compatible, whose lines must come first, if there was nothing
	// to mend, and if the file would grow past MaxSize.
	Appendix string
	// Exact reports that no verdict moved but those of the targets and twins.
	// It is false for Compatible and OptOut, for a path that varies, and where a wildcard
	// rule is longer than a target: only an Allow with wildcards can outrank that.
	Exact bool
	// Consequences says, for the file's owner, what changes and for whom.
	Consequences string
	// Doubt says why a target may be refused all the same: it is Guessed, or only
	// opening the whole site would allow it. It is empty if all were proved.
	Doubt string
}

// Fix edits the file so that agent may request the targets, or for OptOut so that it
// may request nothing. The result is parsed again and verified before it is
// returned: the targets are allowed, and every old rule and delay still applies to
// the same agents.
func (f *File) Fix(agent string, variant Variant, targets ...Target) (*Fix, error) {
	if f == nil || variant == OptOut && f.isPage() {
		f = &File{}
	}
	m := &fixBuilder{old: f, agent: productToken(trim(agent)), token: f.groupFor(agent), above: map[int][]string{}, exact: true}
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
	if m.err != nil {
		return nil, m.err
	}
	if len(m.grants) == 0 && m.unfixable != "" {
		return nil, errors.New(m.unfixable)
	}
	fix := m.render()
	if len(fix.Text) > MaxSize {
		return nil, ErrTooLarge
	}
	if err := m.verify(fix, variant); err != nil {
		return nil, fmt.Errorf("no fix of this kind could be proved: %w", err)
	}
	if variant != Compatible {
		fix.Appendix = m.appendix()
	}
	fix.Doubt = m.doubt()
	return fix, nil
}

// fixBuilder gathers the lines of one fix.
type fixBuilder struct {
	old   *File
	agent string // the agent's own token
	token string // the token of the groups that bind it in the old file

	goals  []goal
	grants []*rule          // the rules that change verdicts
	above  map[int][]string // new lines, by the old line that they stand above
	tail   []string         // new lines at the end
	exact  bool
	notes  []string

	size, padded int      // the bytes of the grants, and how many are padded
	guessed      []string // the paths of the refused targets that are Guessed
	unfixable    string   // why a refused target is not among the goals
	err          error
}

func (m *fixBuilder) doubt() string {
	var sentences []string
	if m.unfixable != "" {
		sentences = append(sentences, "This is not enough: "+m.unfixable+".")
	}
	if len(m.guessed) > 0 {
		sentences = append(sentences, fmt.Sprintf("This may not be enough: %s may differ in each session, and one sight of a URL does not show "+
			"for sure which part does.", list(m.guessed)))
	}
	return strings.Join(sentences, " ")
}

func (m *fixBuilder) note(format string, args ...any) {
	if s := fmt.Sprintf(format, args...); !slices.Contains(m.notes, s) {
		m.notes = append(m.notes, s)
	}
}

func (m *fixBuilder) refused(u *url.URL) bool { return !m.old.Decide(m.agent, u).Allowed }

// literal spells part of a target in normal form as a pattern.
var literal = strings.NewReplacer("*", "%2A", "$", "%24").Replace

func (m *fixBuilder) grant(allow bool, raw string) string {
	r := &rule{pattern: compile(raw), raw: raw, allow: allow}
	m.grants = append(m.grants, r)
	if m.size += len(raw); m.size > MaxSize {
		m.err = ErrTooLarge
	}
	return r.String()
}

// refusal returns the rule that refuses a target despite the grants so far.
func (m *fixBuilder) refusal(target string) *rule {
	r := m.old.strongest(m.token, target)
	if r.allows() || slices.ContainsFunc(m.grants, func(g *rule) bool { return g.outranks(r) && g.matches(target) }) {
		return nil
	}
	return r
}

// open returns the narrowest line that outranks a goal's refusal, and what it opens.
func (m *fixBuilder) open(g goal, refusal *rule) (line, opens string) {
	if g.pattern != "" {
		raw, opens := literal(g.pattern), "every path like "+strings.ReplaceAll(g.pattern, wildcard, "…")
		if _, query, has := strings.Cut(g.target, "?"); g.anyQuery {
			raw += "?"
		} else if has {
			raw += "?" + literal(query) + "$"
		} else {
			raw += "$"
		}
		m.exact = false
		raw = strings.Replace(raw, wildcard, strings.Repeat("*", 1+max(0, refusal.length-len(raw))), 1)
		return m.grant(true, strings.ReplaceAll(raw, wildcard, "*")), opens
	}
	if g.anyQuery {
		path, _, _ := strings.Cut(g.target, "?")
		raw := literal(path) + "?"
		// At the end of a pattern, a wildcard adds length and nothing else.
		return m.grant(true, raw+strings.Repeat("*", max(0, refusal.length-len(raw)))), path + " with any query"
	}
	raw := literal(g.target) + "$"
	if short := refusal.length - len(raw); short > 0 {
		raw = pad(g.target, short, refusal)
		m.exact = false
		if m.padded++; m.padded > 2 {
			m.note("More lines are padded in the same way.")
		} else {
			m.note("Line %d of the old file is longer than any exact Allow for %s can be, so %.200s is padded with * and also opens other paths that fit it; "+
				"to avoid that, shorten that rule instead.", refusal.line, g.target, raw)
		}
	}
	return m.grant(true, raw), g.target
}

// pad returns an anchored pattern for target with n wildcards in one place. It
// picks the place where they open the fewest of some likely paths that the
// refusal forbids.
func pad(target string, n int, refusal *rule) string {
	best, fewest := 1, -1
	for i := min(2, len(target)); i <= min(len(target), 32); i++ {
		if strings.Contains(target[max(0, i-2):i], "%") {
			continue
		}
		opened := 0
		for _, filler := range []string{"x", "/", "/x/", "?x=", target} {
			if refusal.matches(target[:i] + filler + target[i:]) {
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
func (m *fixBuilder) openGoals(place func(refusal *rule, line string)) []string {
	var opened []string
	for _, g := range m.goals {
		var strongest *rule
		for _, target := range g.instances() {
			if r := m.refusal(target); r != nil && r.outranks(strongest) {
				strongest = r
			}
		}
		if strongest != nil {
			line, opens := m.open(g, strongest)
			place(strongest, line)
			opened = append(opened, opens)
		}
		if m.err != nil {
			break
		}
	}
	return opened
}
