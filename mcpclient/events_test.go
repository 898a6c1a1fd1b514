package mcpclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func allEvents(body io.Reader) (events []event, err error) {
	r := newEventReader(body)
	defer r.release()
	for {
		e, err := r.next()
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
}

func TestEventsReadAreThoseWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		eol := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "eol")
		var stream strings.Builder
		var want []event
		for range rapid.IntRange(0, 5).Draw(t, "events") {
			data, _ := json.MarshalIndent(rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.String())).Draw(t, "message"), "", " ")
			if rapid.Bool().Draw(t, "text") {
				data = []byte(rapid.StringMatching(`[a-z][a-z :{\n]*`).Draw(t, "data"))
			}
			e := event{name: rapid.SampledFrom([]string{"", "message"}).Draw(t, "name"), data: string(data)}
			stream.WriteString(rapid.SampledFrom([]string{"", ": note" + eol, "id: 1" + eol + eol, "unknown-field: x" + eol}).Draw(t, "noise"))
			stream.WriteString("event: " + e.name + eol + "data: " + strings.ReplaceAll(e.data, "\n", eol+"data: ") + eol + eol)
			want = append(want, e)
		}
		got, err := allEvents(strings.NewReader(stream.String()))
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
			t.Fatalf("read %q (%v) from %q", got, err, stream.String())
		}
	})
}

func FuzzEvents(f *testing.F) {
	f.Add("event: endpoint\r\ndata: /m\r\n\r\n: hi\rid: 1\rretry: 5\rdata: {\"a\":\rdata: \"}\\\"\"}")
	f.Add("\xEF\xBB\xBF[{}] {\"a\":[]}\ndata\ndata:  x\ndata:\n\ndata: [")
	f.Fuzz(func(t *testing.T, body string) {
		whole, wholeErr := allEvents(strings.NewReader(body))
		dripped, drippedErr := allEvents(iotest.OneByteReader(strings.NewReader(body)))
		if !slices.Equal(whole, dripped) || wholeErr.Error() != drippedErr.Error() {
			t.Fatalf("at once: %q, %v\na byte at a time: %q, %v", whole, wholeErr, dripped, drippedErr)
		}
		for _, e := range whole {
			if e.data == "" || (e.data[0] == '{' || e.data[0] == '[') && !depthWithin(e.data) {
				t.Fatalf("event %q", e)
			}
		}
	})
}

// canned answers the handshake, and any other request with its own text.
type canned string

func (c canned) RoundTrip(req *http.Request) (*http.Response, error) {
	body := string(c)
	if req.Header.Get("Mcp-Method") == "server/discover" {
		body = `{"id":1,"result":{"supportedVersions":["2026-07-28"]}}`
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func FuzzAnswer(f *testing.F) {
	f.Add(`{"id":2,"result":{"tools":[{"name":"a"},1.0,"x",null]}}`)
	f.Add("data: [{\"id\":5,\"method\":\"ping\"},{\"id\":\"2\",\"result\":{\"tools\":[]}}]\n\n")
	f.Add(`{"id":null,"error":{"code":-32602,"message":"version 2025-03-26"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		if strings.Contains(body, "endpoint") || strings.Contains(body, "retry") || strings.HasPrefix(body, "\x1f") {
			t.Skip("it would wait, or be decompressed")
		}
		result, err := Read(t.Context(), &http.Client{Transport: canned(body)}, "http://example.invalid/mcp", Options{})
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || printable(e.Detail, 1000) != e.Detail {
				t.Fatalf("%q", err)
			}
			return
		}
		for _, tool := range result.Tools {
			if !json.Valid(tool) || !bytes.Contains(tool, []byte("\n")) && !strings.Contains(body, string(tool)) {
				t.Fatalf("tool %q was not served", tool)
			}
		}
	})
}
