package mcpclient_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpmonitor/mcp-monitor/mcpclient"
)

// oddTools holds what decoding and encoding again would lose.
const oddTools = `[{"name":"a",  "x-new":{"n":18446744073709551617,"f":1.10},"description":"\u0000 \ud800 <é> }] \\"},` +
	`{"inputSchema":true,"name":"b","required":null},null,"stray",{"name":7}]`

const hello = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s", "version":1},"instructions":"Be \u0000 kind."}`

// A client records the requests that pass through its transport.
type client struct {
	*http.Client
	next   *http.Transport
	refuse func(*http.Request) error

	open     atomic.Int32 // bodies not yet closed
	mu       sync.Mutex
	requests []string
}

func newClient(t testing.TB) *client {
	c := &client{next: &http.Transport{DisableCompression: true}}
	c.Client = &http.Client{Transport: c}
	t.Cleanup(c.next.CloseIdleConnections)
	return c
}

func (c *client) RoundTrip(req *http.Request) (*http.Response, error) {
	name := req.Method
	if req.GetBody != nil {
		var m struct{ Method string }
		if body, err := req.GetBody(); err == nil && json.NewDecoder(body).Decode(&m) == nil {
			name = cmp.Or(m.Method, "response")
		}
	}
	c.mu.Lock()
	c.requests = append(c.requests, name)
	c.mu.Unlock()
	if c.refuse != nil {
		if err := c.refuse(req); err != nil {
			return nil, err
		}
	}
	resp, err := c.next.RoundTrip(req)
	if err == nil {
		c.open.Add(1)
		resp.Body = countedBody{resp.Body, &c.open}
	}
	return resp, err
}

type countedBody struct {
	io.ReadCloser
	open *atomic.Int32
}

func (b countedBody) Close() error {
	b.open.Add(-1)
	return b.ReadCloser.Close()
}

func (c *client) sent() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

func (c *client) wantSent(t *testing.T, want string) {
	t.Helper()
	if got := strings.ReplaceAll(strings.Join(c.sent(), " "), "notifications/", ""); got != want {
		t.Errorf("sent %q, want %q", got, want)
	}
}

// A call is one request to a test server.
type call struct {
	http.ResponseWriter
	req    *http.Request
	ID     json.RawMessage
	Method string // the JSON-RPC method, or else the HTTP one
	Params struct {
		ProtocolVersion string
		Cursor          json.RawMessage
		Meta            map[string]json.RawMessage `json:"_meta"`
	}
}

func (c *call) answer(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, c.ID, result)
}

func (c *call) list() string { return c.answer(`{"tools":` + oddTools + `}`) }

func (c *call) rpcError(code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, cmp.Or(string(c.ID), "null"), code, message)
}

// send answers with a status, a body and pairs of header names and values.
func (c *call) send(status int, body string, header ...string) {
	c.Header().Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		c.Header().Set(header[i], header[i+1])
	}
	c.WriteHeader(status)
	_, _ = io.WriteString(c, body)
}

// stream sends each piece as soon as it is written.
func (c *call) stream(pieces ...string) {
	c.Header().Set("Content-Type", "text/event-stream")
	for _, piece := range pieces {
		_, _ = io.WriteString(c, piece)
		c.ResponseWriter.(http.Flusher).Flush()
	}
}

func (c *call) hang() { <-c.req.Context().Done() }

// handlers are keyed by call.Method; "*" takes the rest.
type handlers map[string]func(*call)

func (h handlers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{ResponseWriter: w, req: r, Method: r.Method}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, c) // a GET has no body
	if handle, ok := h[c.Method]; ok {
		handle(c)
	} else {
		h["*"](c)
	}
}

func (h handlers) with(changes handlers) handlers {
	for method, handle := range changes {
		h[method] = handle
	}
	return h
}

func always(status int, body string, header ...string) func(*call) {
	return func(c *call) { c.send(status, body, header...) }
}

func result(text string) func(*call) {
	return func(c *call) { c.send(200, c.answer(text)) }
}

func refusal(status, code int, message string) func(*call) {
	return func(c *call) { c.send(status, c.rpcError(code, message)) }
}

func streamableServer() handlers {
	return handlers{
		"initialize":                func(c *call) { c.send(200, c.answer(hello), "Mcp-Session-Id", "s1") },
		"notifications/initialized": always(202, ""),
		"tools/list": func(c *call) {
			if c.req.Header.Get("Mcp-Session-Id") != "s1" || c.req.Header.Get("Mcp-Protocol-Version") == "" {
				c.send(400, "no session or version")
				return
			}
			c.send(200, c.list())
		},
		"DELETE": always(200, ""),
		"GET":    always(405, ""),
		"*":      refusal(400, -32000, "No valid session"),
	}
}

func statelessServer(version string) handlers {
	checked := func(next func(*call)) func(*call) {
		return func(c *call) {
			inMeta := string(c.Params.Meta["io.modelcontextprotocol/protocolVersion"])
			switch {
			case inMeta != `"`+version+`"`:
				c.send(400, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32022,"message":"Unsupported protocol version","data":{"supported":[%q],"requested":%s}}}`,
					c.ID, version, cmp.Or(inMeta, "null")))
			case c.req.Header.Get("Mcp-Protocol-Version") != version || c.req.Header.Get("Mcp-Method") != c.Method:
				c.send(400, c.rpcError(-32020, "Header mismatch"))
			default:
				next(c)
			}
		}
	}
	return handlers{
		"server/discover": checked(result(`{"supportedVersions":["` + version + `"],"capabilities":{"tools":{}},"instructions":"Be \u0000 kind.",` +
			`"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"s", "version":1}}}`)),
		"tools/list": checked(func(c *call) { c.send(200, c.list()) }),
		"GET":        always(405, ""),
		"*":          checked(refusal(404, -32601, "Method not found")),
	}
}

// sseServer opens its stream with opening, and sends each answer through frame.
// A frame of "" closes the stream.
func sseServer(opening string, frame func(c *call, message string) string) handlers {
	out := make(chan string, 4)
	post := func(message func(*call) string) func(*call) {
		return func(c *call) {
			if c.req.URL.Query().Get("session") != "1" {
				c.send(405, "")
				return
			}
			out <- frame(c, message(c))
			if c.Header().Get("Content-Type") == "" {
				c.send(202, "Accepted")
			}
		}
	}
	return handlers{
		"GET": func(c *call) {
			for text := opening; text != ""; {
				c.stream(text)
				select {
				case text = <-out:
				case <-c.req.Context().Done():
					return
				}
			}
		},
		"initialize":                post(func(c *call) string { return c.answer(hello) }),
		"notifications/initialized": always(202, ""),
		"tools/list":                post((*call).list),
		"*":                         always(405, ""),
	}
}

const endpointEvent = "event: endpoint\ndata: /messages?session=1\n\n"

func plainFrame(_ *call, message string) string { return "event: message\ndata: " + message + "\n\n" }

func serve(t testing.TB, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s.URL
}

// read reads h, with a deadline that only a hang reaches, and checks that
// nothing is left open.
func read(t *testing.T, h http.Handler, opts mcpclient.Options) (*client, *mcpclient.Result, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := newClient(t)
	r, err := mcpclient.Read(ctx, c.Client, serve(t, h)+"/mcp", opts)
	if n := c.open.Load(); n != 0 {
		t.Errorf("%d bodies were still open when Read returned", n)
	}
	return c, r, err
}

func joined(tools []json.RawMessage) string {
	parts := make([][]byte, len(tools))
	for i, tool := range tools {
		parts[i] = tool
	}
	return "[" + string(bytes.Join(parts, []byte(","))) + "]"
}

func wantTools(t *testing.T, r *mcpclient.Result, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if got := joined(r.Tools); got != want || r.Tools == nil {
		t.Errorf("read %.500s\nwant %.500s", got, want)
	}
}

func wantError(t *testing.T, err error, kind mcpclient.Kind, words string) *mcpclient.Error {
	t.Helper()
	e, ok := errors.AsType[*mcpclient.Error](err)
	if !ok || e.Kind != kind || !strings.Contains(e.Detail, words) || !strings.HasSuffix(e.Detail, ".") {
		t.Fatalf("got %v\nwant %s, saying %q", err, kind, words)
	}
	return e
}

func wantWrapped(t *testing.T, err, cause error) {
	t.Helper()
	if _, isAnswer := errors.AsType[*mcpclient.Error](err); isAnswer || !errors.Is(err, cause) {
		t.Fatalf("got %v, want %v wrapped", err, cause)
	}
}
