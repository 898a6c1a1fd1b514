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
	// AnySegment, with AnyQuery, numbers a segment of the path that differs each
	// time too, from 1. A wildcard stands for it, so the fix is not Exact.
	AnySegment int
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
	// It is false for Compatible and OptOut, with AnySegment, and where a wildcard
	// rule is longer than a target: only an Allow with wildcards can outrank that.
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
	m := &fixBuilder{old: f, agent: productToken(trim(agent)), token: f.groupFor(agent), exact: true}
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
	segment  int // see Target.AnySegment
}

// around returns the goal's path before and after its varying segment, if it has one.
func (g goal) around() (before, after string, varies bool) {
	path, _, _ := strings.Cut(g.target, "?")
	segments := strings.Split(path, "/")
	if g.segment < 1 || g.segment >= len(segments) {
		return "", "", false
	}
	before = strings.Join(segments[:g.segment], "/") + "/"
	return before, path[len(before)+len(segments[g.segment]):], true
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
}

func (m *fixBuilder) note(format string, args ...any) {
	if s := fmt.Sprintf(format, args...); !slices.Contains(m.notes, s) {
		m.notes = append(m.notes, s)
	}
}

// setGoals sets the goals: every form of each target that is refused.
func (m *fixBuilder) setGoals(targets []Target, refused func(*url.URL) bool) {
	for _, t := range targets {
		if !refused(t.URL) {
			continue
		}
		sent := requestTarget(t.URL)
		forms := []string{sent}
		if !t.AnyQuery {
			forms = append(forms, toggleTrailingSlash(sent))
		}
		for _, form := range forms {
			for _, target := range []string{form, resolveDots(form)} {
				g := goal{target: target, anyQuery: t.AnyQuery && strings.Contains(target, "?")}
				if t.AnyQuery {
					g.segment = t.AnySegment
				}
				if !slices.Contains(m.goals, g) {
					m.goals = append(m.goals, g)
				}
			}
		}
	}
}

func (m *fixBuilder) refused(u *url.URL) bool { return !m.old.Decide(m.agent, u).Allowed }

// toggleTrailingSlash adds a trailing slash to a target's path, or takes it away.
func toggleTrailingSlash(target string) string {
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

func (m *fixBuilder) grant(allow bool, spelt string) string {
	r := &rule{pattern: compile(spelt), spelt: spelt, allow: allow}
	m.grants = append(m.grants, r)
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
	if before, after, varies := g.around(); varies {
		end := "$"
		if g.anyQuery {
			end = "?"
		}
		m.exact = false
		stars := strings.Repeat("*", max(1, refusal.length-len(literal(before+after)+end)))
		return m.grant(true, literal(before)+stars+literal(after)+end), "every path like " + before + "…" + after
	}
	if g.anyQuery {
		path, _, _ := strings.Cut(g.target, "?")
		spelt := literal(path) + "?"
		// At the end of a pattern, a wildcard adds length and nothing else.
		return m.grant(true, spelt+strings.Repeat("*", max(0, refusal.length-len(spelt)))), path + " with any query"
	}
	spelt := literal(g.target) + "$"
	if short := refusal.length - len(spelt); short > 0 {
		spelt = pad(g.target, short, refusal)
		m.exact = false
		m.note("Line %d is longer than any exact Allow for %s can be, so %s is padded with * and also opens other paths that fit it; "+
			"to avoid that, shorten line %d instead.", refusal.line, g.target, spelt, refusal.line)
	}
	return m.grant(true, spelt), g.target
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
		if r := m.refusal(g.target); r != nil {
			line, opens := m.open(g, r)
			place(r, line)
			opened = append(opened, opens)
		}
	}
	return opened
}
