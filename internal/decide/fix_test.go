package decide

import (
	"net/url"
	"slices"
	"testing"
)

func TestWhichURLsAFixOpens(t *testing.T) {
	const id = "0f8fad5b-d9cb-469f-a165-70867728950e"
	type target struct {
		url        string
		anyQuery   bool
		anySegment int
	}
	at := func(t *testing.T, reference string) *url.URL {
		u, err := (&url.URL{Scheme: "https", Host: "a.example"}).Parse(reference)
		if err != nil {
			t.Fatal(err)
		}
		return u
	}
	for _, c := range []struct {
		name, endpoint, refused string
		hops                    []string
		want                    []target
	}{
		{"the endpoint alone", "/mcp", "/mcp", nil, []target{{url: "/mcp"}}},
		{"a redirect, exactly", "/mcp", "/mcp", []string{"/api/v2/mcp"}, []target{{url: "/mcp"}, {url: "/api/v2/mcp"}}},
		{"nothing of another origin", "/mcp", "/mcp", []string{"https://b.example/mcp", "http://a.example/mcp"}, []target{{url: "/mcp"}}},
		{"only the hop, if another origin refuses", "/mcp", "https://b.example/x", []string{"/y", "https://B.example:443/x"}, []target{{url: "https://B.example:443/x"}}},
		{"a session in the query", "/sse", "/sse", []string{"/m?s=1"}, []target{{url: "/sse"}, {"/m?s=1", true, 0}}},
		{"the endpoint's own query", "/mcp?k=1", "/mcp?k=1", []string{"/mcp/?k=1"}, []target{{url: "/mcp?k=1"}, {url: "/mcp/?k=1"}}},
		{"a session in the path", "/sse", "/sse", []string{"/m/" + id}, []target{{url: "/sse"}, {"/m/" + id, true, 2}}},
		{"a short session", "/sse", "/sse", []string{"/m/a81f"}, []target{{url: "/sse"}, {"/m/a81f", true, 2}}},
		{"the longest of two ids", "/sse", "/sse", []string{"/s/" + id + "/rpc2"}, []target{{url: "/sse"}, {"/s/" + id + "/rpc2", true, 2}}},
		{"no wildcard for the first segment", "/sse", "/sse", []string{"/" + id}, []target{{url: "/sse"}, {url: "/" + id}}},
		{"nor for the endpoint's own id", "/t/" + id, "/t/" + id, []string{"/u/" + id}, []target{{url: "/t/" + id}, {url: "/u/" + id}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var (
				hops []*url.URL
				got  []target
			)
			for _, hop := range c.hops {
				hops = append(hops, at(t, hop))
			}
			for _, opened := range FixTargets(at(t, c.endpoint), at(t, c.refused), hops) {
				got = append(got, target{opened.URL.String(), opened.AnyQuery, opened.AnySegment})
			}
			for i := range c.want {
				c.want[i].url = at(t, c.want[i].url).String()
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}
