package mcpclient_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/mcpclient"
)

func TestGroupedToolsAreTakenOutOfTheirGroups(t *testing.T) {
	for tools, want := range map[string]string{
		`{"read":[{"name":"a"},{"name":"b"}],"write":[{"name":"c"}],"note":"By access."}`: "abc",
		`{"free":["a","b"],"paid":["b",{"name":"c"}]}`:                                    "abc",
		`{"read":{"about":"x","tags":["t"],"tools":["a"]},"write":{"tools":["b"]}}`:       "ab",
		`[{"name":"Reading","tools":["a",{"name":"b"}]},"c"]`:                             "abc",
		`{"count":2,"categories":[{"category":"x","tools":["a","b"]}]}`:                   "ab",
		`{"public":{"read":["a"],"write":["b"]},"categories":["read","write"]}`:           "ab",
		`[["a"],["b"]]`:                               "ab",
		`{"listChanged":true}`:                        "",
		`{"x":{"inputSchema":{"required":["city"]}}}`: "",
	} {
		card, err := mcpclient.ParseCard([]byte(`{"tools":` + tools + `}`))
		if err != nil {
			t.Fatal(err)
		}
		if joined(card.Tools) != named(want) || (card.Count == nil) != (want == "") || want != "" && *card.Count != len(want) {
			t.Errorf("%s gave %s, counted as %v", tools, joined(card.Tools), card.Count)
		}
	}
}

func TestACatalogAndACardAreEachAskedForByTheirOwnMediaType(t *testing.T) {
	for place, want := range map[string]string{catalog: "application/ai-catalog+json,", ownPlace: "application/mcp-server-card+json,"} {
		base := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.Header.Get("Accept"), want) {
				_, _ = w.Write([]byte("{}"))
			}
		}))
		if doc, err := mcpclient.FetchDocument(t.Context(), newClient(t).Client, base+place, nil); doc == nil {
			t.Errorf("%s was not asked for as %s (%v)", place, want, err)
		}
	}
}
