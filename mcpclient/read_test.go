package mcpclient_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"

	"github.com/mcpmonitor/mcp-monitor/mcpclient"
)

func TestEveryEraIsReadWhateverIsListedOrRemembered(t *testing.T) {
	for _, era := range []struct {
		name     string
		server   func() handlers
		protocol string
		repeat   string
	}{
		{"stateless", func() handlers { return statelessServer("2026-07-28") }, "2026-07-28", "server/discover tools/list"},
		{"later stateless", func() handlers { return statelessServer("2027-02-01") }, "2027-02-01", "server/discover tools/list"},
		{"streamable", streamableServer, "2025-06-18", "initialize initialized tools/list DELETE"},
		{"sse", func() handlers { return sseServer(endpointEvent, plainFrame) }, "2025-06-18", "GET initialize initialized tools/list"},
	} {
		for _, listed := range []string{"streamable-http", "SSE", ""} {
			for _, memo := range []string{"", "stateless 2026-07-28", "stateless 2028-01-01", "streamable 2025-03-26", "sse 2024-11-05", "sse \x00", "streamable 2026-07-28"} {
				t.Run(fmt.Sprintf("%s/%s/%q", era.name, listed, memo), func(t *testing.T) {
					_, r, err := read(t, era.server(), mcpclient.Options{Transport: listed, Memo: memo})
					wantTools(t, r, err, oddTools)
					if r.Protocol != era.protocol || string(r.ServerInfo) != `{"name":"s", "version":1}` || string(r.Instructions) != `"Be \u0000 kind."` {
						t.Errorf("protocol %s, server %s, instructions %s", r.Protocol, r.ServerInfo, r.Instructions)
					}
					c, again, err := read(t, era.server(), mcpclient.Options{Transport: listed, Memo: r.Memo})
					wantTools(t, again, err, oddTools)
					c.wantSent(t, era.repeat)
					if again.Memo != r.Memo {
						t.Errorf("the memo went from %q to %q", r.Memo, again.Memo)
					}
				})
			}
		}
	}
}

const notice = `{"jsonrpc":"2.0","method":"notifications/message","params":{"result":1}}`

// framings are ways to put a message on an event stream that then stays open.
var framings = map[string]func(message string) string{
	"CRLF":                 func(m string) string { return "event: message\r\ndata: " + m + "\r\n\r\n" },
	"bare CR":              func(m string) string { return "event: message\rdata: " + m + "\r\r" },
	"no space":             func(m string) string { return "event:message\ndata:" + m + "\n\n" },
	"extra space":          func(m string) string { return "data:   " + m + "  \n\n" },
	"name after the data":  func(m string) string { return "data: " + m + "\nevent: message\n\n" },
	"another event name":   func(m string) string { return "event: response\ndata: " + m + "\n\n" },
	"an empty first event": func(m string) string { return "id: 0\ndata:\n\ndata: \n\ndata\n\ndata: " + m + "\n\n" },
	"comments and pings":   func(m string) string { return ": hi\n\nevent: ping\ndata: [ok]\n\n:\ndata: " + m + "\n\n" },
	"a notice first":       func(m string) string { return "data: " + notice + "\n\ndata: " + m + "\n\n" },
	"no blank between":     func(m string) string { return "data: " + notice + "\ndata: " + m + "\n" },
	"another's answer": func(m string) string {
		return `data: {"jsonrpc":"2.0","id":99,"result":{"tools":[]}}` + "\n\ndata: " + m + "\n\n"
	},
	"no blank line":      func(m string) string { return "data: " + m + "\n" },
	"no end of line":     func(m string) string { return "data: " + m },
	"several data lines": func(m string) string { return "data: " + strings.Replace(m, ",", ",\ndata: ", 2) + "\n\n" },
	"a batch":            func(m string) string { return "data: [" + notice + "," + m + "]\n\n" },
	"bare JSON":          func(m string) string { return notice + "\n" + m + "\n" },
	"a byte order mark":  func(m string) string { return "\xEF\xBB\xBFdata: " + m + "\n\n" },
	"a long event":       func(m string) string { return `data: {"pad":"` + strings.Repeat("x", 1<<20) + `",` + m[1:] + "\n\n" },
	"a null error":       func(m string) string { return `data: {"error":null,` + m[1:] + "\n\n" },
	"no jsonrpc member":  func(m string) string { return "data: " + strings.Replace(m, `"jsonrpc":"2.0",`, "", 1) + "\n\n" },
	"the id as a string": func(m string) string {
		return "data: " + strings.Replace(strings.Replace(m, `"id":`, `"id":"`, 1), `,"result"`, `","result"`, 1) + "\n\n"
	},
	"the id as a fraction": func(m string) string { return "data: " + strings.Replace(m, `,"result"`, `.0,"result"`, 1) + "\n\n" },
}

func TestAnswersAreFoundInAnyFraming(t *testing.T) {
	for name, frame := range framings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, label := range [][]string{{"text/event-stream"}, {"application/json"}, {"text/html"}, nil} {
				_, r, err := read(t, streamableServer().with(handlers{"tools/list": func(c *call) {
					c.Header()["Content-Type"] = label
					_, _ = io.WriteString(c, frame(c.list()))
					if len(label) == 0 {
						c.stream("")
						c.hang()
					}
				}}), mcpclient.Options{})
				wantTools(t, r, err, oddTools)
			}
			_, r, err := read(t, sseServer(endpointEvent, func(_ *call, m string) string { return frame(m) }), mcpclient.Options{Transport: "sse"})
			wantTools(t, r, err, oddTools)
		})
	}
}

func compressed(open func(io.Writer) io.WriteCloser, text string) string {
	var b bytes.Buffer
	w := open(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func gzipped(text string) string {
	return compressed(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }, text)
}

func TestStreamableQuirksAreRead(t *testing.T) {
	onlyVersion := func(refuse func(*call)) handlers {
		return handlers{"initialize": func(c *call) {
			if c.Params.ProtocolVersion != "2025-03-26" {
				refuse(c)
				return
			}
			streamableServer()["initialize"](c)
		}}
	}
	greeting := func(text string) handlers {
		return handlers{"initialize": func(c *call) { c.send(200, c.answer(text), "Mcp-Session-Id", "s1") }}
	}
	for name, quirk := range map[string]handlers{
		"notification: 200 null":     {"notifications/initialized": always(200, "null")},
		"notification: 204":          {"notifications/initialized": always(204, "")},
		"notification: refused":      {"notifications/initialized": refusal(400, -32601, "Method not found")},
		"notification: 404":          {"notifications/initialized": always(404, "")},
		"notification: open stream":  {"notifications/initialized": func(c *call) { c.stream(""); c.hang() }},
		"discover: 404":              {"server/discover": always(404, "")},
		"notification: 401":          {"notifications/initialized": always(401, "")},
		"discover: 401":              {"server/discover": always(401, "", "WWW-Authenticate", "Bearer")},
		"discover: 402":              {"server/discover": always(402, "")},
		"discover: 403 with a realm": {"server/discover": always(403, "", "WWW-Authenticate", "Bearer")},
		"discover: unauthorised":     {"server/discover": refusal(200, -32001, "Unauthorized")},
		"discover: to a login":       {"server/discover": always(302, "", "Location", "/login")},
		"discover: 403":              {"server/discover": always(403, "method not allowed here")},
		"discover: 500":              {"server/discover": always(500, "<html>")},
		"discover: 202":              {"server/discover": always(202, "")},
		"discover: no such method":   {"server/discover": refusal(200, -32601, "Method not found")},
		"discover: an empty result":  {"server/discover": result(`{}`)},
		"discover: old versions":     {"server/discover": result(`{"supportedVersions":["2025-11-25"],"capabilities":{}}`)},
		"discover: no list follows":  {"server/discover": statelessServer("2026-07-28")["server/discover"]},
		"discover: only old":         {"server/discover": statelessServer("2025-06-18")["server/discover"]},
		"discover: hangs up":         {"server/discover": func(*call) { panic(http.ErrAbortHandler) }},
		"version: -32602":            onlyVersion(refusal(400, -32602, "Invalid params")),
		"version: named":             onlyVersion(refusal(200, -32600, "Unsupported protocol version; use 2025-03-26")),
		"version: plain text":        onlyVersion(always(400, "Bad protocol version")),
		"version: unknown":           greeting(`{"protocolVersion":"1.0\n","capabilities":[]}`),
		"version: stateless":         greeting(`{"protocolVersion":"2026-07-28"}`),
		"version: none":              greeting(`{"capabilities":{"tools":true},"serverInfo":"s"}`),
		"tools not declared":         greeting(`{"capabilities":{}}`),
		"DELETE: 404":                {"DELETE": always(404, "")},
		"DELETE: 429":                {"DELETE": always(429, "")},
		"DELETE: hangs up":           {"DELETE": func(*call) { panic(http.ErrAbortHandler) }},
		"DELETE: never answered":     {"DELETE": (*call).hang},
		"201":                        {"tools/list": func(c *call) { c.send(201, c.list()) }},
		"JSON left open":             {"tools/list": func(c *call) { c.stream("\n " + c.list()); c.hang() }},
		"a byte at a time":           {"tools/list": func(c *call) { c.stream(strings.Split("data: "+c.list()+"\r\n\r\n", "")...) }},
		"gzip":                       {"tools/list": func(c *call) { c.send(200, gzipped(c.list()), "Content-Encoding", "gzip") }},
		"gzip, unlabelled":           {"tools/list": func(c *call) { c.send(200, gzipped(c.list())) }},
		"brotli events": {"tools/list": func(c *call) {
			c.send(200, compressed(func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) }, plainFrame(c, c.list())), "Content-Encoding", "br")
		}},
		"decoy members": {"tools/list": func(c *call) {
			c.send(200, `{"id":`+string(c.ID)+`,"result":{"tools":[],"t\u006fols":`+oddTools+`,"TOOLS":[]},"Result":{"tools":[]}}`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, r, err := read(t, streamableServer().with(quirk), mcpclient.Options{})
			wantTools(t, r, err, oddTools)
		})
	}
}

func TestARefusedVersionIsNotOfferedAgain(t *testing.T) {
	server := streamableServer().with(handlers{"initialize": func(c *call) {
		if c.Params.ProtocolVersion == "2024-11-05" {
			streamableServer()["initialize"](c)
		} else {
			c.send(400, c.rpcError(-32602, "Supported: 2024-11-05"))
		}
	}})
	c, r, err := read(t, server, mcpclient.Options{})
	wantTools(t, r, err, oddTools)
	c.wantSent(t, "server/discover initialize initialize initialized tools/list DELETE")
	c, _, _ = read(t, server, mcpclient.Options{Memo: r.Memo})
	c.wantSent(t, "initialize initialized tools/list DELETE")
}

func TestSSEQuirksAreRead(t *testing.T) {
	for name, server := range map[string]handlers{
		"a relative URL":        sseServer("event: endpoint\ndata: ?session=1\n\n", plainFrame),
		"a quoted URL":          sseServer("event: endpoint\ndata: \"/m?session=1\"\n\n", plainFrame),
		"talk before it":        sseServer(": hi\r\n\r\ndata: "+notice+"\r\n\r\nevent: endpoint\r\ndata: /m?session=1\r\n\r\n", plainFrame),
		"no blank line after":   sseServer("event: endpoint\ndata: /m?session=1\n", plainFrame),
		"answers in the POST":   sseServer(endpointEvent, plainFrame).with(handlers{"initialize": result(hello), "tools/list": result(`{"tools":` + oddTools + `}`)}),
		"answers in both":       sseServer(endpointEvent, func(c *call, m string) string { c.send(200, m); return plainFrame(c, m) }),
		"200 OK to a POST":      sseServer(endpointEvent, func(c *call, m string) string { c.send(200, `{"ok":true}`); return plainFrame(c, m) }),
		"a POST opens a stream": sseServer(endpointEvent, plainFrame).with(handlers{"server/discover": func(c *call) { c.stream(endpointEvent); c.hang() }}),
		"a notification answered": sseServer(endpointEvent, func(c *call, m string) string {
			if c.Method == "tools/list" {
				return plainFrame(c, `{"id":null,"error":{"code":-32601,"message":"Method not found"}}`) + plainFrame(c, m)
			}
			return plainFrame(c, m)
		}),
		"the endpoint said more": sseServer(endpointEvent, func(c *call, m string) string { return endpointEvent + plainFrame(c, m) }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, r, err := read(t, server, mcpclient.Options{})
			wantTools(t, r, err, oddTools)
		})
	}
}

func TestLineBreaksInAToolSurviveAnEventStream(t *testing.T) {
	server := sseServer(endpointEvent, func(c *call, m string) string {
		if c.Method == "tools/list" {
			m = c.answer("{\"tools\":[{\ndata:  \"name\": \"a\"\ndata: }]}")
		}
		return plainFrame(c, m)
	})
	_, r, err := read(t, server, mcpclient.Options{Transport: "sse"})
	wantTools(t, r, err, "[{\n \"name\": \"a\"\n}]")
}

func TestAServerThatWaitsForAPongGetsOne(t *testing.T) {
	pong := make(chan string, 1)
	_, r, err := read(t, streamableServer().with(handlers{
		"POST": func(c *call) { pong <- string(c.ID) + c.req.Header.Get("Mcp-Session-Id") },
		"tools/list": func(c *call) {
			c.stream(plainFrame(c, `{"jsonrpc":"2.0","id":`+string(c.ID)+`,"method":"ping"}`))
			if got := <-pong; got == string(c.ID)+"s1" {
				c.stream(plainFrame(c, c.list()))
			}
		},
	}), mcpclient.Options{})
	wantTools(t, r, err, oddTools)
}

func TestAStreamThatClosesEarlyIsResumedAFewTimes(t *testing.T) {
	var answer atomic.Value
	server := streamableServer().with(handlers{
		"tools/list": func(c *call) { answer.Store(c.list()); c.stream("id: 1\nretry: 1\ndata:\n\n") },
		"GET": func(c *call) {
			if c.req.Header.Get("Last-Event-ID") == "2" && c.req.Header.Get("Mcp-Session-Id") == "s1" {
				c.stream(plainFrame(c, answer.Load().(string)))
			} else {
				c.stream("id: 2\n\n")
			}
		},
	})
	_, r, err := read(t, server, mcpclient.Options{})
	wantTools(t, r, err, oddTools)

	c, _, err := read(t, server.with(handlers{"GET": func(c *call) { c.stream("id: 3\nretry: 1\n\n") }}), mcpclient.Options{Memo: r.Memo})
	_ = wantError(t, err, mcpclient.ProtocolError, "ended without an answer")
	c.wantSent(t, "initialize initialized tools/list GET GET GET GET GET DELETE")
}

func TestALostSessionIsStartedAgainOnce(t *testing.T) {
	var lists atomic.Int32
	_, r, err := read(t, streamableServer().with(handlers{"tools/list": func(c *call) {
		if lists.Add(1) == 1 {
			c.send(404, "")
		} else {
			c.send(200, c.list())
		}
	}}), mcpclient.Options{})
	wantTools(t, r, err, oddTools)

	c, _, err := read(t, streamableServer().with(handlers{"tools/list": always(404, "")}), mcpclient.Options{Memo: r.Memo})
	_ = wantError(t, err, mcpclient.HTTPError, "share sessions")
	c.wantSent(t, "initialize initialized tools/list initialize initialized tools/list")
}

func TestAnOpeningThatIsIgnoredDoesNotUseUpTheVisit(t *testing.T) {
	var probes atomic.Int32
	for name, tc := range map[string]struct {
		listed string
		server handlers
	}{
		"discover is ignored": {"", streamableServer().with(handlers{"server/discover": (*call).hang})},
		"a silent GET stream": {"sse", streamableServer().with(handlers{"GET": func(c *call) { c.stream(": hi\n\n"); c.hang() }})},
		"slow to wake": {"", statelessServer("2026-07-28").with(handlers{"server/discover": func(c *call) {
			if probes.Add(1) == 1 {
				c.hang()
			} else {
				statelessServer("2026-07-28")["server/discover"](c)
			}
		}})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
			defer cancel()
			r, err := mcpclient.Read(ctx, newClient(t).Client, serve(t, tc.server), mcpclient.Options{Transport: tc.listed})
			wantTools(t, r, err, oddTools)
		})
	}
}

func TestAServerThatOffersNoToolsHasAnEmptyList(t *testing.T) {
	toolless := result(`{"protocolVersion":"2025-06-18","capabilities":{"prompts":{}},"instructions":null}`)
	for name, quirk := range map[string]handlers{
		"an empty list":       {"initialize": toolless, "tools/list": result(`{"tools":[]}`)},
		"no such method":      {"initialize": toolless, "tools/list": refusal(200, -32601, "Nope")},
		"no such method, 404": {"initialize": toolless, "tools/list": refusal(404, -32601, "Nope")},
	} {
		t.Run(name, func(t *testing.T) {
			_, r, err := read(t, streamableServer().with(quirk), mcpclient.Options{})
			wantTools(t, r, err, "[]")
			if r.Instructions != nil || r.ServerInfo != nil {
				t.Errorf("instructions %s and server %s from nowhere", r.Instructions, r.ServerInfo)
			}
		})
	}
	_, _, err := read(t, streamableServer().with(handlers{"initialize": toolless, "tools/list": refusal(200, -32603, "Database down")}), mcpclient.Options{})
	_ = wantError(t, err, mcpclient.ProtocolError, "Database down")
}

// pages serves its arguments in turn, each "tools|cursor" with a letter a tool,
// and the last for ever. It checks that the cursor comes back as it was given.
func pages(texts ...string) func(*call) {
	var n atomic.Int32
	return func(c *call) {
		i := int(n.Add(1)) - 1
		if i > 0 {
			if _, cursor, _ := strings.Cut(texts[min(i-1, len(texts)-1)], "|"); cursor != string(c.Params.Cursor) {
				c.send(500, "wrong cursor "+string(c.Params.Cursor))
				return
			}
		}
		switch names, cursor, more := strings.Cut(texts[min(i, len(texts)-1)], "|"); {
		case names == "INVALID":
			c.send(200, c.rpcError(-32602, "Invalid cursor"))
		case names == "CRASH":
			c.send(500, "")
		case more:
			c.send(200, c.answer(`{"tools":`+named(names)+`,"nextCursor":`+cursor+`}`))
		default:
			c.send(200, c.answer(`{"tools":`+named(names)+`}`))
		}
	}
}

func named(letters string) string {
	var tools []string
	for _, letter := range letters {
		tools = append(tools, fmt.Sprintf(`{"name":"%c"}`, letter))
	}
	return "[" + strings.Join(tools, ",") + "]"
}

func TestPagesAreFollowedToTheEndOfTheList(t *testing.T) {
	for _, tc := range []struct {
		name, want string
		pages      []string
	}{
		{"in order", "cab", []string{`c|"1"`, `a|"2"`, `b`}},
		{"a null cursor", "a", []string{`a|null`}},
		{"odd cursors", "abc", []string{`a|2`, `b|"\ud800+"`, `c|false`}},
		{"an empty page between", "ab", []string{`a|"1"`, `|"2"`, `b`}},
		{"a repeated name", "aab", []string{`a|"1"`, `a|"2"`, `b`}},
		{"an empty cursor with more", "ab", []string{`a|""`, `b`}},
		{"an empty cursor for no more", "ab", []string{`ab|""`, `ab|""`}},
		{"an empty cursor for no tools", "", []string{`|""`, `|""`}},
		{"an empty cursor that restarts", "ab", []string{`a|"1"`, `b|""`, `a|"1"`}},
		{"an empty cursor refused", "a", []string{`a|""`, `INVALID`}},
		{"a cursor that is ignored", "ab", []string{`ab|"x"`, `ab|"x"`}},
		{"one cursor for every page", "abc", []string{`a|"x"`, `b|"x"`, `c`}},
		{"a cursor on the last page", "ab", []string{`a|"x"`, `b|"x"`, `b|"x"`}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, r, err := read(t, streamableServer().with(handlers{"tools/list": pages(tc.pages...)}), mcpclient.Options{})
			wantTools(t, r, err, named(tc.want))
			if n := len(slices.DeleteFunc(c.sent(), func(m string) bool { return m != "tools/list" })); n != len(tc.pages) {
				t.Errorf("asked for %d pages, want %d", n, len(tc.pages))
			}
		})
	}
}
