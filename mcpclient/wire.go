package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/mcpmonitor/mcp-monitor/internal/text/when"
)

const (
	maxResumes        = 5 // of one answer's stream
	minResumePause    = 50 * time.Millisecond
	maxServerRequests = 16 // answers to a server's own requests, in one session
	longResult        = 1 << 10
	deleteTime        = 2 * time.Second
)

// A wire is the RoundTripper under one of mcp-go's transports. It talks to the real
// server and normalises its answers, so that mcp-go gets either one well-formed
// result or a descriptive error. Every request is sent from the goroutine that
// called Read.
type wire struct {
	*sender
	// ctx stands in for the context of mcp-go's requests, which for the
	// closing DELETE has neither the caller's values nor its deadline.
	ctx    context.Context //nolint:containedctx // RoundTrip has no other way to get it
	target *url.URL
	end    *url.URL     // where the endpoint's redirects last ended; never a stream's message URL
	left   atomic.Int64 // bytes that may still be read

	method         string // of the message being sent
	id             int64  // of that message, or 0 for a notification
	bypassed       string // its result, if that was not passed through mcp-go
	serverRequests int
	stream         *stream // in the HTTP+SSE era only
	// sentNotification is set once a notification has been sent beside a stream.
	// Some servers answer it there, with an error that is not about the list.
	sentNotification bool
}

func (w *wire) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	switch req.Method {
	case http.MethodDelete:
		w.sendIgnoringReply(http.MethodDelete, req.Header, nil)
		return accepted(), nil
	case http.MethodGet:
		return w.openStream(req.Header)
	}

	r, err := w.send(w.ctx, http.MethodPost, w.target, req.Header, body)
	if err != nil {
		return nil, err
	}
	if w.stream == nil {
		w.end = r.url
	}
	switch {
	case !r.ok():
		defer r.finish()
		return nil, r.refusal(w.method)
	case w.id == 0:
		r.finish()
		w.sentNotification = w.stream != nil
		return accepted(), nil
	case w.stream != nil:
		if err := w.relayAnswer(r, req.Header); err != nil {
			return nil, err
		}
		return accepted(), nil
	}

	header := req.Header
	answerHeader := http.Header{"Content-Type": {"application/json"}}
	if session := r.Header.Get(mcp.HeaderSessionID); session != "" && w.method == string(mcp.MethodInitialize) {
		answerHeader.Set(mcp.HeaderSessionID, session)
		header = header.Clone()
		header.Set(mcp.HeaderSessionID, session)
	}
	result, err := w.awaitAnswer(r, header)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: answerHeader, ContentLength: -1, Body: io.NopCloser(strings.NewReader(w.envelope(result)))}, nil
}

func accepted() *http.Response {
	return &http.Response{StatusCode: http.StatusAccepted, Header: http.Header{}, Body: http.NoBody}
}

// envelope wraps a result as the answer to the message being sent. A result that is
// long, or has line breaks, bypasses mcp-go in w.bypassed: mcp-go would copy and
// scan it several times, and an event cannot hold a line break unchanged.
func (w *wire) envelope(result string) string {
	if w.bypassed = ""; len(result) > longResult || strings.ContainsAny(result, "\r\n") {
		w.bypassed, result = result, "{}"
	}
	return `{"jsonrpc":"2.0","id":` + strconv.FormatInt(w.id, 10) + `,"result":` + result + "}"
}

// sendIgnoringReply sends a request whose outcome does not matter to us.
func (w *wire) sendIgnoringReply(method string, header http.Header, body []byte) {
	ctx, cancel := context.WithTimeout(w.ctx, deleteTime)
	defer cancel()
	if r, err := w.send(ctx, method, w.target, header, body); err == nil {
		r.finish()
	}
}

// awaitAnswer reads the result from the reply to a POST. If that is a stream
// which closes early, it resumes it, as servers have been able to ask since
// 2025-11-25.
func (w *wire) awaitAnswer(r *reply, header http.Header) (string, error) {
	var at resumePoint
	result, err := w.readAnswer(r, header, &at)
	if !errors.Is(err, io.EOF) {
		return result, err
	}
	unanswered := r.annotate(protocolFailure("The server's response to %s (HTTP %d) ended without an answer to that request; the answer must carry the request's id.", w.method, r.StatusCode))
	if isStateless(header.Get(mcp.HeaderProtocolVersion)) {
		return "", unanswered
	}
	for i := 0; i < maxResumes && at.id != "" && httpguts.ValidHeaderFieldValue(at.id); i++ {
		if !when.Sleep(w.ctx, max(at.pause, minResumePause)) {
			return "", w.ctx.Err()
		}
		resume := header.Clone()
		resume.Set("Accept", "text/event-stream")
		resume.Set("Last-Event-ID", at.id)
		if r, err = w.send(w.ctx, http.MethodGet, w.target, resume, nil); err != nil {
			return "", err
		}
		if !r.ok() {
			f := r.refusal(w.method)
			if r.finish(); f.final {
				return "", f
			}
			break
		}
		if result, err = w.readAnswer(r, header, &at); !errors.Is(err, io.EOF) {
			return result, err
		}
	}
	return "", unanswered
}

// A resumePoint is how far a stream got, and how long to wait before going on.
type resumePoint struct {
	id    string
	pause time.Duration
}

// readAnswer reads and closes r. It returns io.EOF if r holds no answer.
func (w *wire) readAnswer(r *reply, header http.Header, at *resumePoint) (result string, err error) {
	events := newEventReader(&meteredReader{body: r.Body, left: &w.left})
	defer events.release()
	defer r.finish()
	defer func() {
		if f, ok := errors.AsType[*failure](err); ok {
			err = r.annotate(f)
		}
	}()
	if err := checkOpening(w.method, r, events); errors.Is(err, io.EOF) && at.id == "" {
		return "", protocolFailure("The server answered %s with HTTP %d and an empty body; the JSON-RPC answer must be in the body.", w.method, r.StatusCode)
	} else if err != nil {
		return "", err
	}
	for {
		e, err := events.next()
		if events.lastID != "" {
			*at = resumePoint{id: events.lastID, pause: max(at.pause, events.retry)}
		}
		if err != nil {
			return "", readFailure(w.method, err)
		}
		if e.name == "endpoint" {
			return "", protocolFailure("The server answered %s by opening an HTTP+SSE stream, which only a GET should do.", w.method)
		}
		if result, err := w.matchAnswer(e, header, true); result != "" || err != nil {
			return result, err
		}
	}
}

// checkOpening fails if a body starts as neither JSON nor an event stream does.
func checkOpening(what string, r *reply, events *eventReader) error {
	if f := blocked(r.Response, nil); f != nil {
		return f
	}
	c, err := events.first()
	if err != nil {
		return readFailure(what, err)
	}
	if c == '{' || c == '[' || c == ':' || r.labelledStream() && c != '<' {
		return nil
	}
	opening, _ := events.in.Peek(3) // a shorter body matches no field
	switch string(opening) {
	case "dat", "eve", "id:", "ret":
		return nil
	}
	page := r.excerpt(events.in)
	if f := blocked(r.Response, page); f != nil {
		return f
	}
	if c == '<' && loginPage.Match(page) {
		// Unless we were sent there, it may be a site's answer to any GET.
		return &failure{kind: AuthRequired, final: r.redirected, detail: fmt.Sprintf("The server answered %s with a login page%s.", what, signInAdvice(r.Header))}
	}
	if c != '<' && saysSignIn(0, string(page)) {
		return signInFailure(what, string(page))
	}
	if c == '<' {
		return protocolFailure("The server answered %s with an HTML page, not MCP; check that the listed URL is the MCP endpoint itself.", what)
	}
	return protocolFailure("The server answered %s with something that is neither JSON-RPC nor an event stream%s.", what, parenthesized(string(page)))
}

// readFailure turns an error from reading a body into a failure, if the bytes are at
// fault and not the connection. It leaves io.EOF as it is.
func readFailure(what string, err error) error {
	_, described := errors.AsType[*failure](err)
	switch {
	case described || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, errOverLimit):
		return tooLarge("The server's answer to %s is larger than %d MiB after decompression, which is our limit.", what, maxListBytes>>20)
	case errors.Is(err, errCutShort):
		return protocolFailure("The server's answer to %s ends in the middle of its JSON.", what)
	case isDamaged(err):
		return protocolFailure("The server's answer to %s is not compressed as its Content-Encoding says.", what)
	}
	return fmt.Errorf("the answer to %s broke off: %w", what, err)
}

// matchAnswer returns the result if e answers the message being sent, an error if
// it refuses it, and neither if it is about something else. own says that e
// came in the response to that very message.
func (w *wire) matchAnswer(e event, header http.Header, own bool) (result string, err error) {
	if e.data[0] != '{' && e.data[0] != '[' {
		return "", nil // a keep-alive
	}
	if !gjson.Valid(e.data) {
		if !strings.Contains(e.data, `"result"`) && !strings.Contains(e.data, `"jsonrpc"`) {
			return "", nil
		}
		return "", protocolFailure("The server's answer to %s is not valid JSON.", w.method)
	}
	doc := gjson.Parse(e.data)
	if !doc.IsArray() {
		return w.matchMessage(doc, header, own)
	}
	doc.ForEach(func(_, message gjson.Result) bool {
		result, err = w.matchMessage(message, header, own)
		return result == "" && err == nil
	})
	return result, err
}

func (w *wire) matchMessage(message gjson.Result, header http.Header, own bool) (string, error) {
	m := members(message, "id", "result", "error", "method")
	id := m["id"]
	ours := id.Type == gjson.Number && id.Num == float64(w.id) || id.Type == gjson.String && id.Str == strconv.FormatInt(w.id, 10)
	switch {
	case id.Raw == "null" && w.sentNotification:
		w.sentNotification = false
	case present(m["error"]) && m["error"].Type != gjson.False && (ours || own || id.Raw == "null"):
		return "", rpcFailure(w.method, m["error"])
	case ours && m["result"].Exists():
		return m["result"].Raw, nil
	case present(m["method"]):
		if present(id) {
			w.answerServerRequest(m["method"].Str, id.Raw, header)
		}
	case own && !present(m["result"]) && saysSignIn(0, errorText(message)):
		return "", signInFailure(w.method, errorText(message))
	case ours:
		return "", protocolFailure("The server's answer to %s has neither a result nor an error.", w.method)
	}
	return "", nil
}

// answerServerRequest answers a request of the server's, which may be waiting for that
// before it answers ours. We offer nothing but a pong.
func (w *wire) answerServerRequest(method, id string, header http.Header) {
	if w.serverRequests++; w.serverRequests > maxServerRequests || len(id) > 256 || isStateless(header.Get(mcp.HeaderProtocolVersion)) {
		return
	}
	outcome := `"error":{"code":-32601,"message":"Method not found"}`
	if method == string(mcp.MethodPing) {
		outcome = `"result":{}`
	}
	w.sendIgnoringReply(http.MethodPost, header, []byte(`{"jsonrpc":"2.0","id":`+id+`,`+outcome+`}`))
}
