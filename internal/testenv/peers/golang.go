package peers

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

var errCalled = errors.New("a monitor must never call a tool")

func listen(t testing.TB) (*http.ServeMux, string) {
	mux := http.NewServeMux()
	s := httptest.NewServer(mux)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return mux, s.URL
}

func decodeTools[T any](t testing.TB) []T {
	var tools []T
	if err := json.Unmarshal([]byte(toolsJSON), &tools); err != nil {
		t.Fatal(err)
	}
	return tools
}

func goSDK(t testing.TB) Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "go-sdk", Version: "1"}, &sdk.ServerOptions{Instructions: Instructions, PageSize: pageSize})
	for _, tool := range decodeTools[*sdk.Tool](t) {
		s.AddTool(tool, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			t.Error(errCalled)
			return nil, errCalled
		})
	}
	get := func(*http.Request) *sdk.Server { return s }
	mux, base := listen(t)
	mux.Handle("/session", sdk.NewStreamableHTTPHandler(get, nil))
	mux.Handle("/resumable", sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{EventStore: sdk.NewMemoryEventStore(nil)}))
	mux.Handle("/json", sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{JSONResponse: true}))
	mux.Handle("/stateless", sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{Stateless: true}))
	mux.Handle("/sse", sdk.NewSSEHandler(get, nil))
	return Server{Tools: json.RawMessage(toolsJSON), Endpoints: []Endpoint{
		streamable("session", base+"/session"),
		streamable("resumable", base+"/resumable"),
		streamable("json", base+"/json"),
		stateless("stateless", base+"/stateless"),
		sse(base + "/sse"),
	}}
}

func mcpGo(t testing.TB) Server {
	type definition struct {
		Name, Title, Description  string
		InputSchema, OutputSchema json.RawMessage
		Annotations               mcp.ToolAnnotation
		Meta                      *mcp.Meta `json:"_meta"`
	}
	s := server.NewMCPServer("mcp-go", "1", server.WithInstructions(Instructions), server.WithPaginationLimit(pageSize))
	for _, d := range decodeTools[definition](t) {
		tool := mcp.NewToolWithRawSchema(d.Name, d.Description, d.InputSchema)
		tool.Title, tool.RawOutputSchema, tool.Annotations, tool.Meta = d.Title, d.OutputSchema, d.Annotations, d.Meta
		s.AddTool(tool, func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			t.Error(errCalled)
			return nil, errCalled
		})
	}
	mux, base := listen(t)
	mux.Handle("/mcp", server.NewStreamableHTTPServer(s))
	mux.Handle("/session", server.NewStreamableHTTPServer(s, server.WithStateful(true),
		server.WithStreamableHTTPProtocolVersions("2025-11-25", "2025-06-18")))
	mux.Handle("/", server.NewSSEServer(s, server.WithBaseURL(base)))
	return Server{Tools: json.RawMessage(toolsJSON), Endpoints: []Endpoint{
		stateless("stateless", base+"/mcp"),
		streamable("session", base+"/session"),
		sse(base + "/sse"),
	}}
}
