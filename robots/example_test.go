package robots_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

func Example() {
	file := robots.Parse([]byte("User-agent: *\nAllow: /\nDisallow: /api/\n"))
	u, _ := url.Parse("https://example.com/api/mcp")

	v := file.Decide("examplebot", u)
	fmt.Printf("allowed: %v, by %q on line %d\n", v.Allowed, v.Rule, v.Line)
	// Output: allowed: false, by "Disallow: /api/" on line 3
}

func ExampleFetch() {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	u, _ := url.Parse(server.URL + "/mcp")

	r, err := robots.Fetch(context.Background(), server.Client(), u)
	if err != nil || r.Unreachable() {
		fmt.Println("the rules are unknown, so nothing is allowed")
		return
	}
	fmt.Println(r.Status, r.File().Decide("examplebot", u).Allowed)
	// Output: 404 true
}

func ExampleFile_Explain() {
	file := robots.Parse([]byte("User-agent: *\nAllow: /\nDisallow: /api/\n"))

	e := file.Explain("examplebot", &url.URL{Path: "/api/mcp"})
	fmt.Println(e.WhyGroup)
	fmt.Printf("%s (%d) beats %s (%d)\n", e.Winner.Text, e.Winner.Length, e.Losers[0].Text, e.Losers[0].Length)
	// Output:
	// No group names examplebot, so the * group on line 1 applies.
	// Disallow: /api/ (5) beats Allow: / (1)
}

func ExampleFile_Fix() {
	file := robots.Parse([]byte("User-agent: *\nDisallow: /api/\n"))

	fix, err := file.Fix("examplebot", robots.Narrowest, robots.Target{URL: &url.URL{Path: "/api/mcp"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%s", fix.Text)
	// Output:
	// User-agent: *
	// Allow: /api/mcp$
	// Allow: /api/mcp/$
	// Disallow: /api/
}

func ExampleFile_FirstMatch() {
	file := robots.Parse([]byte("User-agent: *\nAllow: /\nDisallow: /api/\n"))

	v, cause := file.FirstMatch("examplebot", &url.URL{Path: "/api/mcp"})
	fmt.Println(v.Allowed, v.Rule, cause)
	// Output: true Allow: / rule-order
}

func ExampleFile_Lint() {
	for _, w := range robots.Parse([]byte("User-agent: *\nDisalow: /private\n")).Lint("examplebot") {
		fmt.Println(w)
	}
	// Output: line 2: "Disalow" is a misspelt directive, so the line is ignored; write "Disallow:"
}
