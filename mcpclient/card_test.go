package mcpclient_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mcpmonitor/mcp-monitor/mcpclient"
)

const (
	host       = "https://example.com"
	ownPlace   = "/api/mcp/server-card"
	catalog    = "/.well-known/ai-catalog.json"
	cardPlace  = "/.well-known/mcp/server-card.json"
	lastPlace  = "/.well-known/mcp.json"
	simpleCard = `{"serverInfo":{"name":"s"},"tools":["a"]}`
)

// A site is documents by path, or by URL if on another host.
type site map[string]string

func (s site) find(t testing.TB, endpoint string) (card *mcpclient.Card, asked []string) {
	u, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	card, err = mcpclient.FindCard(t.Context(), u, func(_ context.Context, url string) (*mcpclient.Document, error) {
		path := strings.TrimPrefix(url, host)
		asked = append(asked, path)
		if body, ok := s[path]; ok {
			return &mcpclient.Document{URL: url, Body: []byte(body)}, nil
		}
		return nil, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return card, asked
}

func TestTheFourPlacesAreTriedInOrder(t *testing.T) {
	places := []string{ownPlace, catalog, cardPlace, lastPlace}
	for i, first := range places {
		s := site{}
		for _, place := range places[i:] {
			s[place] = simpleCard
		}
		card, asked := s.find(t, "https://user:secret@example.com/api/mcp/?key=secret#x")
		if card == nil || card.URL != host+first || string(card.Raw) != simpleCard || !slices.Equal(asked, places[:i+1]) {
			t.Errorf("found %+v after %v", card, asked)
		}
	}
}

func TestAHostWideCardBelongsToTheEndpointsThatItNames(t *testing.T) {
	for _, shape := range []string{
		`{"name":"com.example/s","remotes":[{"url":"https://other.example/mcp"},{"type":"sse","url":"URL"}]}`,
		`{"serverInfo":{},"transport":{"type":"streamable-http","endpoint":"URL"}}`,
		`{"serverInfo":{},"transport":{"url":"URL"},"url":"https://example.com/"}`,
		`{"serverInfo":{},"transport":[{"type":"stdio"},{"url":"URL"}]}`,
		`{"serverInfo":{},"transport":"URL"}`,
		`{"name":"s","transport":"streamable-http","url":"URL"}`,
		`{"name":"s","endpoints":{"mcp":"URL"}}`,
		`{"serverUrl":"URL"}`,
		`{"name":"s","url":"URL"}`,
		`{"mcp_server":"URL"}`,
		`{"mcp_server":{"url":"URL"}}`,
		`{"servers":[{"name":"other","url":"/other"},{"name":"s","url":"URL"}]}`,
		`{"mcpServers":{"s":{"type":"http","url":"URL"}}}`,
		`{"entries":[{"type":"application/mcp-server-card+json","data":{"remotes":[{"url":"URL"}]}}]}`,
		`[{"name":"s","remotes":[{"url":"URL"}]}]`,
	} {
		for written, want := range map[string]bool{
			"https://example.com/api/mcp":        true,
			"HTTP://Example.COM:80/api/mcp/":     true,
			"https://example.com/api/%6Dcp":      true,
			"/api/mcp":                           true,
			"../api/mcp":                         true,
			"//example.com/api/mcp":              true,
			"https://example.com/{area}/mcp":     true,
			"https://example.com/api/mcp?k={k}":  true,
			"https://example.com/mcp":            false,
			"https://example.com/api/MCP":        false,
			"https://example.com/api/mcp2":       false,
			"https://example.com/api/mcp?site=b": false,
			"https://example.com:8443/api/mcp":   false,
			"https://example.org/api/mcp":        false,
			"https://{tenant}.example.com/x":     false,
		} {
			body := strings.Replace(shape, "URL", written, 1)
			card, asked := site{lastPlace: body}.find(t, host+"/api/mcp")
			if (card != nil) != want || len(asked) != 4 {
				t.Errorf("%s: found %+v after %v", body, card, asked)
			}
			if card != nil {
				if stored, err := mcpclient.ParseCard(card.Raw); err != nil || !slices.Equal(stored.Endpoints, card.Endpoints) {
					t.Errorf("%s: stored, it reads %+v, %v", body, stored, err)
				}
			}
		}
	}
}

func TestWhatACatchAllRouteAnswersIsNoCard(t *testing.T) {
	for _, body := range []string{
		`{}`, `[]`, `null`, `"x"`, `[1]`, `{"tools":`,
		`{"error":"Not found","tools":["a"]}`,
		`{"detail":"Not Found"}`,
		`{"message":"No route","url":"https://example.com/api/mcp"}`,
		`{"statusCode":404,"name":"NotFound","url":"/api/mcp"}`,
		`{"success":false,"transport":"http"}`,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Method not allowed"}}`,
		`{"jsonrpc":"2.0","id":1,"result":{"tools":[]}}`,
		`{"name":"api","version":"1.0"}`,
		`{"status":"healthy","transport":"sse","tools":5}`,
		`{"uptime":12.5,"tools":5}`,
	} {
		card, _ := site{ownPlace: body, catalog: body, cardPlace: body, lastPlace: simpleCard}.find(t, host+"/api/mcp")
		if card == nil || card.URL != host+lastPlace {
			t.Errorf("%s: found %+v", body, card)
		}
	}
}

func TestLinksLeadToTheEndpointsOwnCard(t *testing.T) {
	entry := func(url string) string { return `{"type":"application/mcp-server-card+json","url":"` + url + `"}` }
	entries := func(list ...string) string { return `{"entries":[` + strings.Join(list, ",") + `]}` }
	const ours, theirs = `{"remotes":[{"url":"https://example.com/api/weather/mcp"}]}`, `{"remotes":[{"url":"https://example.com/x"}]}`
	var many []string
	for i := range 500 {
		many = append(many, entry(fmt.Sprintf("/api/cards/s%d.json", i)))
	}
	for name, tc := range map[string]struct {
		site     site
		want     string
		requests int
	}{
		"the second of two":   {site{catalog: entries(entry("/a"), entry("b")), "/a": theirs, "/.well-known/b": ours}, "/.well-known/b", 4},
		"on another host":     {site{catalog: entries(entry("https://u:p@cdn.example/c")), "https://cdn.example/c": ours}, "https://cdn.example/c", 3},
		"the only one":        {site{catalog: entries(entry("/a")), "/a": simpleCard}, "/a", 3},
		"nobody's, of two":    {site{catalog: entries(entry("/a"), entry("/b")), "/a": simpleCard, "/b": simpleCard}, "", 6},
		"a namesake of many":  {site{catalog: entries(append(many, entry("/api/cards/weather.json"))...), "/api/cards/weather.json": ours}, "/api/cards/weather.json", 3},
		"none of many":        {site{catalog: entries(many...)}, "", 4 + 8},
		"a nested catalog":    {site{catalog: `{"entries":[{"mediaType":"application/ai-catalog+json","url":"/n"}]}`, "/n": entries(entry("/a")), "/a": ours}, "/a", 4},
		"a circle":            {site{catalog: entries(entry("/a")), "/a": entries(entry(catalog), entry("/a"))}, "", 5},
		"other kinds":         {site{catalog: entries(`{"type":"application/a2a-agent-card+json","url":"/a.json"}`, entry("file:///a"))}, "", 4},
		"an index of links":   {site{lastPlace: `{"servers":[{"url":"/x/mcp"},{"url":"/cards/a.json"}]}`, "/cards/a.json": ours}, "/cards/a.json", 5},
		"an entry's own card": {site{lastPlace: `{"servers":[{"url":"/api/weather/mcp","cardUrl":"/c"}]}`, "/c": simpleCard}, "/c", 5},
		"an entry alone":      {site{lastPlace: `{"servers":[{"url":"/api/weather/mcp","cardUrl":"/c"}]}`}, lastPlace, 5},
		"a link to a place":   {site{catalog: entries(entry(cardPlace), entry("/b")), cardPlace: simpleCard}, cardPlace, 5},
	} {
		t.Run(name, func(t *testing.T) {
			card, asked := tc.site.find(t, host+"/api/weather/mcp")
			got := ""
			if card != nil {
				got = strings.TrimPrefix(card.URL, host)
			}
			if got != tc.want || len(asked) != tc.requests {
				t.Errorf("found %q after %v", got, asked)
			}
		})
	}
}

func TestAnEntryOfAnIndexIsUntouchedByItsNeighbours(t *testing.T) {
	const ours = `{"url": "/api/mcp", "tools": 3}`
	card, _ := site{lastPlace: `{"updated":"today","servers":[{"url":"/a","tools":1},` + ours + `]}`}.find(t, host+"/api/mcp")
	if card == nil || string(card.Raw) != ours || *card.Count != 3 {
		t.Errorf("found %+v", card)
	}
}

func TestAFailedFetchEndsTheSearch(t *testing.T) {
	fetches := 0
	card, err := mcpclient.FindCard(t.Context(), &url.URL{Scheme: "https", Host: "example.com"}, func(context.Context, string) (*mcpclient.Document, error) {
		fetches++
		return nil, errForbidden
	})
	if wantWrapped(t, err, errForbidden); card != nil || fetches != 1 {
		t.Errorf("found %+v after %d fetches", card, fetches)
	}
}

func TestToolsAreClaimedInAnyForm(t *testing.T) {
	for claim, want := range map[string]string{
		`"tools":` + `[{"name":"a", "n":1.0},"b\u0000",null]`: `[{"name":"a", "n":1.0},{"name":"b\u0000"},null] 3 false`,
		`"tools":[]`:                      `[] 0 false`,
		`"tools":12`:                      `[] 12 false`,
		`"tools":{"count":2}`:             `[] 2 false`,
		`"tool_count":4`:                  `[] 4 false`,
		`"capabilities":{"tools":["a"]}`:  `[{"name":"a"}] 1 false`,
		`"tools":["dynamic"]`:             `[] unsaid true`,
		`"tools":"dynamic"`:               `[] unsaid true`,
		`"tools":["dynamic","static"]`:    `[{"name":"dynamic"},{"name":"static"}] 2 false`,
		`"tools":-1`:                      `[] unsaid false`,
		`"tools":1e99`:                    `[] unsaid false`,
		`"tools":true`:                    `[] unsaid false`,
		`"capabilities":{"tools":{}}`:     `[] unsaid false`,
		`"remotes":[{"url":"https://a"}]`: `[] unsaid false`,
	} {
		card, err := mcpclient.ParseCard([]byte(`{` + claim + `}`))
		if err != nil {
			t.Fatal(err)
		}
		count := "unsaid"
		if card.Count != nil {
			count = fmt.Sprint(*card.Count)
		}
		if got := fmt.Sprint(joined(card.Tools), " ", count, " ", card.Dynamic); got != want {
			t.Errorf("%s gives %s, want %s", claim, got, want)
		}
	}
	for _, raw := range []string{``, `[]`, `{"tools":[`, `{"error":"x"}`, `{"a":` + strings.Repeat("[", 1<<20)} {
		if card, err := mcpclient.ParseCard([]byte(raw)); err == nil {
			t.Errorf("%.40s gives %+v", raw, card)
		}
	}
}

// bigIndex fetches a host-wide document of about 1.9 MB that names 1,286 endpoints.
func bigIndex() func(context.Context, string) (*mcpclient.Document, error) {
	var servers []string
	for i := range 1286 {
		servers = append(servers, fmt.Sprintf(`{"url":"/s%d/mcp","tools":[{"name":"t%d","description":"%s"}]}`, i, i, strings.Repeat("word ", 280)))
	}
	doc := &mcpclient.Document{URL: host + lastPlace, Body: []byte(`{"servers":[` + strings.Join(servers, ",") + `]}`)}
	return func(_ context.Context, url string) (*mcpclient.Document, error) {
		if url == doc.URL {
			return doc, nil
		}
		return nil, nil
	}
}

func TestASharedDocumentIsParsedOnce(t *testing.T) {
	fetch := bigIndex()
	find := func(i int) *mcpclient.Card {
		card, _ := mcpclient.FindCard(t.Context(), &url.URL{Scheme: "https", Host: "example.com", Path: fmt.Sprintf("/s%d/mcp", i)}, fetch)
		return card
	}
	var wg sync.WaitGroup
	for i := range 1286 {
		wg.Go(func() {
			a, b := find(i), find(i)
			if a == nil || !strings.HasPrefix(string(a.Tools[0]), fmt.Sprintf(`{"name":"t%d"`, i)) || &a.Raw[0] != &b.Raw[0] {
				t.Errorf("endpoint %d did not get its own card, from one parse", i)
			}
		})
	}
	wg.Wait()
}

func BenchmarkFindCardInASharedIndex(b *testing.B) {
	fetch := bigIndex()
	endpoint := &url.URL{Scheme: "https", Host: "example.com", Path: "/s1200/mcp"}
	for b.Loop() {
		if card, err := mcpclient.FindCard(b.Context(), endpoint, fetch); card == nil {
			b.Fatal(err)
		}
	}
}

func fetch(t *testing.T, answer func(*call)) (*mcpclient.Document, error) {
	return mcpclient.FetchDocument(t.Context(), newClient(t).Client, serve(t, redirecting(301, handlers{"*": answer}))+"/hops/2", nil)
}

func TestADocumentIsReadHoweverItWasSaved(t *testing.T) {
	const body = "{\r\n\"tools\":[\"é\"]}\r\n"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(body)
	for name, answer := range map[string]func(*call){
		"labelled HTML": always(200, body, "Content-Type", "text/html"),
		"gzip":          always(200, gzipped(body), "Content-Encoding", "gzip"),
		"a BOM":         always(200, "\xEF\xBB\xBF"+body),
		"UTF-16LE":      always(200, little),
		"UTF-16BE":      always(200, big),
	} {
		if doc, err := fetch(t, answer); err != nil || doc == nil || string(doc.Body) != body {
			t.Errorf("%s: got %v, %v", name, doc, err)
		}
	}
}

func TestPlainlyNothingThereIsNoError(t *testing.T) {
	for name, answer := range map[string]func(*call){
		"404": always(404, simpleCard), "410": always(410, ""), "401": always(401, ""), "403": always(403, ""), "204": always(204, ""),
		"a page":       always(200, ordinaryPage),
		"a large page": always(200, ordinaryPage+strings.Repeat(" ", 5<<20)),
		"text":         always(200, "OK"),
		"not JSON":     always(200, "{name: x}"),
		"a stream":     func(c *call) { c.stream(""); c.hang() },
	} {
		if doc, err := fetch(t, answer); doc != nil || err != nil {
			t.Errorf("%s: got %v, %v", name, doc, err)
		}
	}
}

func TestADocumentThatMayBeThereIsAnError(t *testing.T) {
	padded := func(n int) string { return "{}" + strings.Repeat(" ", n-2) }
	for name, tc := range map[string]struct {
		answer func(*call)
		kind   mcpclient.Kind
	}{
		"429":            {always(429, ""), mcpclient.RateLimited},
		"500":            {always(500, ""), mcpclient.HTTPError},
		"304, unasked":   {always(304, ""), mcpclient.HTTPError},
		"challenge, 403": {always(403, challengePage), mcpclient.Blocked},
		"challenge, 200": {always(200, challengePage), mcpclient.Blocked},
		"over 4 MiB":     {always(200, gzipped(padded(4<<20+1)), "Content-Encoding", "gzip"), mcpclient.TooLarge},
		"too deep":       {always(200, strings.Repeat("[", 201)+strings.Repeat("]", 201)), mcpclient.TooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := fetch(t, tc.answer)
			_ = wantError(t, err, tc.kind, "")
		})
	}
	if doc, err := fetch(t, always(200, padded(4<<20))); doc == nil {
		t.Errorf("a document of exactly 4 MiB gives %v", err)
	}
	if _, err := fetch(t, func(c *call) { c.send(200, `{"tools":`, "Content-Length", "99") }); err == nil {
		t.Error("a broken connection was taken for no card")
	}
}

func TestAnUnchangedDocumentIsNotSentAgain(t *testing.T) {
	for condition, validator := range map[string][]string{
		"If-None-Match":     {"ETag", `W/"1"`},
		"If-Modified-Since": {"Last-Modified", "Thu, 01 Oct 2026 00:00:00 GMT"},
	} {
		url := serve(t, handlers{"*": func(c *call) {
			if c.req.Header.Get(condition) == validator[1] {
				c.WriteHeader(http.StatusNotModified)
			} else {
				c.send(200, simpleCard, validator...)
			}
		}})
		hc := newClient(t).Client
		first, err := mcpclient.FetchDocument(t.Context(), hc, url, nil)
		if err != nil || first.URL != url {
			t.Fatal(first, err)
		}
		if second, err := mcpclient.FetchDocument(t.Context(), hc, url, first); second != first {
			t.Errorf("%s: got %v, %v", condition, second, err)
		}
	}
}

func FuzzCard(f *testing.F) {
	f.Add(simpleCard)
	f.Add(`{"transport":[{"endpoint":"{a}/mcp"}],"tools":["dynamic"],"servers":[{"url":"/api/mcp","card":"a.json","tools":2}]}`)
	f.Add(`{"entries":[{"type":"a/mcp+json","url":"/x"},{"data":{"remotes":[{"url":"https://{x}/api/mcp"}],"tools":[{},"\ud800"]}}]}`)
	f.Add("\xEF\xBB\xBF [{\"serverUrl\":\"/api/mcp\"}]")
	f.Fuzz(func(t *testing.T, body string) {
		card, asked := site{catalog: body, lastPlace: body, "/x": body}.find(t, host+"/api/mcp")
		if len(asked) > 4+8 {
			t.Fatalf("asked for %v", asked)
		}
		if card == nil {
			return
		}
		stored, err := mcpclient.ParseCard(card.Raw)
		if err != nil || joined(stored.Tools) != joined(card.Tools) || stored.Dynamic != card.Dynamic || (stored.Count == nil) != (card.Count == nil) {
			t.Fatalf("found %+v, but stored it reads %+v, %v", card, stored, err)
		}
		if !json.Valid([]byte(joined(card.Tools))) {
			t.Fatalf("tools = %s", joined(card.Tools))
		}
	})
}
