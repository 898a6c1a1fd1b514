// Package peers starts MCP servers that we did not write, on loopback, for
// tests to read: the official TypeScript, Python and Go SDKs, mcp-go's server
// and server-everything. scripts/interop-setup installs those that are not Go.
// Each stops when its test ends.
package peers

import (
	_ "embed"
	"encoding/json"
	"testing"
)

// Instructions is what every peer but server-everything tells the model.
const Instructions = "Ask before you subscribe."

// pageSize makes the list take two pages.
const pageSize = 2

//go:embed tools.json
var toolsJSON string

// A Server is one running peer.
type Server struct {
	Endpoints []Endpoint
	// Tools is the list that each endpoint serves, as a JSON array. An SDK
	// writes it with spacing and member order of its own.
	Tools json.RawMessage
}

// An Endpoint is one transport of a Server.
type Endpoint struct {
	Name      string // tells it from the server's other endpoints
	URL       string
	Transport string // as a registry would list it
	Stateless bool   // it speaks 2026-07-28
}

// A Peer is a way to start a Server. Start skips the test, or fails it when CI
// is set, if the peer is not installed.
type Peer struct {
	Name  string
	Start func(t testing.TB) Server
}

// All returns every peer.
func All() []Peer {
	return []Peer{
		{"typescript-sdk", typeScript},
		{"python-sdk", python},
		{"go-sdk", goSDK},
		{"mcp-go", mcpGo},
		{"server-everything", everything},
	}
}

func streamable(name, url string) Endpoint {
	return Endpoint{Name: name, URL: url, Transport: "streamable-http"}
}

func stateless(name, url string) Endpoint {
	return Endpoint{Name: name, URL: url, Transport: "streamable-http", Stateless: true}
}

func sse(url string) Endpoint { return Endpoint{Name: "sse", URL: url, Transport: "sse"} }
