package mcpclient

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxLinks is how many links of indexes and catalogs one search follows.
const maxLinks = 8

var hostWidePaths = []string{"/.well-known/ai-catalog.json", "/.well-known/mcp/server-card.json", "/.well-known/mcp.json"}

// FindCard returns endpoint's server card, or nil if it has none. It looks at
// <endpoint>/server-card, then at /.well-known/ai-catalog.json,
// /.well-known/mcp/server-card.json and /.well-known/mcp.json on the same host,
// and follows up to eight links from indexes and catalogs. A host-wide card
// that names only other endpoints is not this one's.
//
// fetch gets each document, typically with FetchDocument behind a cache, and
// returns nil where there is none. An error from it ends the search and is
// returned as it is. FindCard may be called concurrently.
func FindCard(ctx context.Context, endpoint *url.URL, fetch func(ctx context.Context, url string) (*Document, error)) (*Card, error) {
	s := &search{endpoint: addressOf(endpoint), fetch: fetch, seen: make(map[string]bool)}
	origin := endpoint.Scheme + "://" + endpoint.Host
	own := origin + strings.TrimRight(endpoint.EscapedPath(), "/") + "/server-card"
	if card, err := s.look(ctx, own, certainly); card != nil || err != nil {
		return card, err
	}
	for _, place := range hostWidePaths {
		if card, err := s.look(ctx, origin+place, unlessOthers); card != nil || err != nil {
			return card, err
		}
	}
	return nil, nil
}

// A presumption says when a document that is one card is the endpoint's.
type presumption int

const (
	ifNamed      presumption = iota // only if it names the endpoint
	unlessOthers                    // also if it names none
	certainly                       // whatever it names
)

// A search is one call of FindCard.
type search struct {
	endpoint address
	fetch    func(ctx context.Context, url string) (*Document, error)
	seen     map[string]bool
	followed int
}

func (s *search) look(ctx context.Context, place string, p presumption) (*Card, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.seen[place] = true
	doc, err := s.fetch(ctx, place)
	if doc == nil || err != nil {
		return nil, err
	}
	doc.once.Do(func() { doc.parsed = newDirectory(cmp.Or(doc.URL, place), doc.Body) })
	d := doc.parsed

	named := d.naming(s.endpoint)
	if named != nil && named.link != "" {
		if card, err := s.follow(ctx, named.link, certainly); card != nil || err != nil {
			return card, err
		}
	}
	switch {
	case named != nil:
		return named.card.at(place), nil
	case d.only != nil && (p == certainly || p == unlessOthers && len(d.only.Endpoints) == 0):
		return d.only.at(place), nil
	}
	for _, link := range d.linksFor(s.endpoint) {
		linked := ifNamed
		if d.entries == 1 && p != ifNamed || s.endpoint.affinity(link) == beneath {
			linked = unlessOthers
		}
		if card, err := s.follow(ctx, link.url, linked); card != nil || err != nil {
			return card, err
		}
	}
	return nil, nil
}

func (s *search) follow(ctx context.Context, link string, p presumption) (*Card, error) {
	if s.seen[link] || s.followed == maxLinks {
		return nil, nil
	}
	s.followed++
	return s.look(ctx, link, p)
}

func (c *Card) at(place string) *Card {
	found := *c
	found.URL = place
	return &found
}

// An address is what two spellings of one endpoint have in common: no scheme,
// default port, final slash or letter case in the host.
type address struct{ host, path, query string }

func addressOf(u *url.URL) address {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if port := u.Port(); port != "" && port != "80" && port != "443" {
		host += ":" + port
	}
	return address{host: host, path: strings.TrimRight(u.Path, "/"), query: u.RawQuery}
}

// How likely a link is to lead to an endpoint's card, likeliest first.
const (
	beneath = iota // it lies directly under the endpoint
	namesake
	unrelated
)

func (a address) affinity(l link) int {
	if l.address.host == a.host && a.path != "" && path.Dir(l.address.path) == a.path {
		return beneath
	}
	for segment := range strings.SplitSeq(a.path, "/") {
		if segment != "" && segment != "mcp" && segment != "sse" && l.words[segment] && !l.common[segment] {
			return namesake
		}
	}
	return unrelated
}

// A directory is a parsed Document: the cards in it and the links out of it.
type directory struct {
	base      *url.URL
	entries   int   // cards and links
	only      *Card // if the document holds one card and nothing else
	byAddress map[address]*listing
	templates []template
	links     []link
}

// A listing is a card that names an endpoint, and may link to a fuller one.
type listing struct {
	card *Card
	link string
}

// A template is an endpoint with variables in it.
type template struct {
	pattern *regexp.Regexp
	listing *listing
}

// A link leads to a card or a further catalog.
type link struct {
	url     string
	address address
	words   map[string]bool // the segments of its URL and its entry's name
	common  map[string]bool // the words that all of the directory's links have
}

func newDirectory(place string, body []byte) *directory {
	d := &directory{byAddress: make(map[address]*listing)}
	doc, err := parseDocument(body)
	if err != nil {
		return d
	}
	if d.base, err = url.Parse(place); err != nil {
		return d
	}
	m := members(doc)
	lists := []gjson.Result{m["entries"], m["servers"], m["mcpServers"], m["mcp_servers"], members(m["mcp"])["servers"]}
	if doc.IsArray() {
		lists = []gjson.Result{doc}
	}
	for _, list := range lists {
		if list.IsArray() || list.IsObject() {
			list.ForEach(func(_, entry gjson.Result) bool {
				d.addEntry(entry)
				return d.entries < maxTools
			})
		}
	}
	if isCard(m) {
		card := newCard(toUTF8(body), m)
		// A document that lists its own endpoints as servers, and their tools
		// once for all, is the better card for each.
		if card.Count != nil {
			d.prefer(card)
		}
		d.add(&listing{card: card})
	}
	if d.entries != 1 {
		d.only = nil
	}
	d.markCommonWords()
	return d
}

func (d *directory) prefer(card *Card) {
	for _, l := range d.byAddress {
		if l.card.Count == nil && !l.card.Dynamic && l.link == "" {
			l.card = card
		}
	}
}

// addEntry takes in one element of an index or a catalog.
func (d *directory) addEntry(entry gjson.Result) {
	if entry.Type == gjson.String && looksLikeDocument(entry.Str) {
		d.addLink(entry.Str, "")
	}
	m := members(entry)
	mediaType := strings.ToLower(cmp.Or(m["mediaType"].Str, m["type"].Str))
	typed := strings.Contains(mediaType, "/")
	if m == nil || typed && !strings.Contains(mediaType, "mcp") && !strings.Contains(mediaType, "catalog") && mediaType != "application/json" {
		return
	}
	for _, name := range []string{"data", "inline", "card", "server"} {
		if inner := members(m[name]); isCard(inner) {
			d.add(&listing{card: newCard([]byte(m[name].Raw), inner)})
			return
		}
	}
	target := ""
	for _, name := range []string{"card", "cardUrl", "card_url", "serverCard", "server_card", "serverCardUrl", "server_card_url"} {
		target = cmp.Or(target, m[name].Str)
	}
	card := newCard([]byte(entry.Raw), m)
	// An entry's url is an endpoint unless it is plainly a document's: a GET
	// of another server's endpoint would open a stream there.
	if u := m["url"].Str; target == "" && u != "" && (typed && strings.HasSuffix(mediaType, "json") || looksLikeDocument(u)) {
		target = u
		card.Endpoints = slices.DeleteFunc(card.Endpoints, func(e string) bool { return e == u })
	}
	switch {
	case len(card.Endpoints) > 0:
		d.add(&listing{card: card, link: d.resolve(target)})
	case target != "":
		d.addLink(target, m["identifier"].Str+"/"+m["name"].Str)
	case isCard(m):
		d.add(&listing{card: card})
	}
}

func looksLikeDocument(reference string) bool {
	reference, _, _ = strings.Cut(reference, "?")
	return strings.HasSuffix(reference, ".json") || strings.Contains(reference, "server-card") || strings.Contains(reference, "/.well-known/")
}

// resolve returns a link as a URL that may be requested, or else "".
func (d *directory) resolve(reference string) string {
	u, err := d.base.Parse(strings.TrimSpace(reference))
	if reference == "" || err != nil || !requestable(u) {
		return ""
	}
	return bare(u).String()
}

func (d *directory) addLink(reference, name string) {
	l := link{url: d.resolve(reference), words: make(map[string]bool)}
	u, err := url.Parse(l.url)
	if l.url == "" || err != nil {
		return
	}
	l.address = addressOf(u)
	for word := range strings.FieldsFuncSeq(head(strings.TrimSuffix(u.Path, ".json")+"/"+name, 512), func(r rune) bool { return r == '/' || r == ':' }) {
		l.words[word] = true
	}
	d.entries++
	d.links = append(d.links, l)
}

// markCommonWords finds the words, such as "api", that tell no link from another.
func (d *directory) markCommonWords() {
	counts := make(map[string]int)
	common := make(map[string]bool)
	for i := range d.links {
		d.links[i].common = common
		for word := range d.links[i].words {
			if counts[word]++; counts[word] > maxLinks {
				common[word] = true
			}
		}
	}
}

var variable = regexp.MustCompile(`\{[^{}]*\}`)

// add files a listing under each endpoint that its card names.
func (d *directory) add(l *listing) {
	const (
		maxTemplates = 256
		placeholder  = "x0variable0x" // valid anywhere in a URL but the port
	)
	d.entries++
	d.only = l.card
	for _, endpoint := range l.card.Endpoints {
		filled := variable.ReplaceAllString(endpoint, placeholder)
		u, err := d.base.Parse(filled)
		if err != nil {
			continue
		}
		// A relative endpoint such as "mcp" is meant from the root, not from
		// /.well-known/.
		if !isReference(filled) {
			u.Path = "/" + filled
		}
		a := addressOf(u)
		if strings.Contains(a.query, placeholder) {
			a.query = ""
		}
		if where := a.host + a.path; !strings.Contains(where, placeholder) {
			d.byAddress[a] = cmp.Or(d.byAddress[a], l)
		} else if len(d.templates) < maxTemplates && len(where) < 512 {
			if pattern, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(where), placeholder, "[^/]+") + "$"); err == nil {
				d.templates = append(d.templates, template{pattern, l})
			}
		}
	}
}

// naming returns the listing that names the endpoint at a, if there is one. An
// endpoint written without a query stands for that path with any.
func (d *directory) naming(a address) *listing {
	if l := cmp.Or(d.byAddress[a], d.byAddress[address{host: a.host, path: a.path}]); l != nil {
		return l
	}
	for _, t := range d.templates {
		if t.pattern.MatchString(a.host + a.path) {
			return t.listing
		}
	}
	return nil
}

// linksFor returns the links worth following for an endpoint, likeliest first.
func (d *directory) linksFor(a address) []link {
	var groups [unrelated + 1][]link
	for _, l := range d.links {
		if i := a.affinity(l); len(groups[i]) < maxLinks {
			groups[i] = append(groups[i], l)
		}
	}
	return slices.Concat(groups[:]...)
}
