package mcpclient

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An event is one server-sent event, or one JSON value of a plain body.
type event struct {
	name string
	data string
}

// errCutShort means that a body ended, cleanly, in the middle of a JSON value.
var errCutShort = errors.New("the JSON ends early")

var readers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

// An eventReader splits a body into events. It tells JSON from an event stream
// by the bytes, since Content-Type is often wrong or missing.
//
// It is laxer than the event stream format in one way: a JSON value is handed
// over as soon as its last bracket arrives, and an endpoint at its line's end,
// because some servers leave out the blank line and keep the stream open.
type eventReader struct {
	in      *bufio.Reader
	afterCR bool // the last line ended in CR, so an LF may follow

	lastID string        // for resuming the stream
	retry  time.Duration // the pause that the server asked for before that
}

func newEventReader(body io.Reader) *eventReader {
	in := readers.Get().(*bufio.Reader)
	in.Reset(body)
	return &eventReader{in: in}
}

// release ends the reader's use.
func (r *eventReader) release() {
	r.in.Reset(nil)
	readers.Put(r.in)
	r.in = nil
}

// first skips a byte order mark and white space, and shows the next byte.
func (r *eventReader) first() (byte, error) {
	for {
		next, err := r.in.Peek(1)
		if err != nil {
			return 0, err
		}
		switch c := next[0]; c {
		case ' ', '\t', '\r', '\n':
			r.skip(1)
		case 0xEF:
			if mark, _ := r.in.Peek(3); string(mark) != "\xEF\xBB\xBF" {
				return c, nil
			}
			r.skip(3)
		default:
			return c, nil
		}
	}
}

// skip drops n bytes that have been peeked at, which cannot fail.
func (r *eventReader) skip(n int) { _, _ = r.in.Discard(n) }

// window returns the bytes that have arrived, waiting only if there are none.
func (r *eventReader) window() ([]byte, error) {
	if _, err := r.in.Peek(1); err != nil {
		return nil, err
	}
	return r.in.Peek(r.in.Buffered())
}

// value reads the JSON object or array that starts at the next byte.
func (r *eventReader) value() (string, error) {
	var text strings.Builder
	var n nesting
	for {
		window, err := r.window()
		if errors.Is(err, io.EOF) {
			return "", errCutShort
		} else if err != nil {
			return "", err
		}
		used, stopped := scan(&n, window)
		text.Grow(used) // doubles, where Write alone would grow by a quarter
		text.Write(window[:used])
		r.skip(used)
		if n.depth > maxDepth {
			return "", tooDeep()
		}
		if stopped {
			return text.String(), nil
		}
	}
}

// next returns the next event that has data, or io.EOF after the last.
func (r *eventReader) next() (event, error) {
	c, err := r.first()
	if err != nil {
		return event{}, err
	}
	if c == '{' || c == '[' {
		data, err := r.value()
		return event{data: data}, err
	}
	var pending pendingEvent
	for {
		field, hasValue, err := r.field()
		if err == nil && hasValue {
			err = r.fieldValue(field, &pending)
		}
		switch ended := errors.Is(err, io.EOF); {
		case pending.nesting.depth > maxDepth:
			return event{}, tooDeep()
		case ended && pending.isJSON && !pending.whole:
			return event{}, errCutShort
		case err != nil && !ended:
			return event{}, err
		case pending.whole, pending.data.Len() > 0 && (ended || field == "" && !hasValue || pending.name == "endpoint"):
			return event{name: pending.name, data: pending.data.String()}, nil
		case ended:
			return event{}, io.EOF
		case field == "" && !hasValue:
			pending = pendingEvent{}
		}
	}
}

// A pendingEvent is an event whose end has not been seen.
type pendingEvent struct {
	name    string
	data    strings.Builder
	nesting nesting
	isJSON  bool // the data began with a bracket
	whole   bool // and that bracket has closed
}

// add appends a piece of a data line, up to the end of a JSON value at most,
// and returns the bytes used.
func (p *pendingEvent) add(piece []byte) int {
	skipped := 0
	if p.data.Len() == 0 {
		trimmed := bytes.TrimLeft(piece, " \t")
		skipped, piece = len(piece)-len(trimmed), trimmed
		p.isJSON = len(piece) > 0 && (piece[0] == '{' || piece[0] == '[')
	}
	used := len(piece)
	if p.isJSON {
		used, p.whole = scan(&p.nesting, piece)
	}
	p.data.Grow(used)
	p.data.Write(piece[:used])
	return skipped + used
}

// field reads a line up to its colon, and the one space after that. A blank
// line gives "" and false; a comment gives "" and true.
func (r *eventReader) field() (name string, hasValue bool, err error) {
	var short [8]byte // longer than any name that we know
	text := short[:0]
	for {
		c, err := r.in.ReadByte()
		if err != nil {
			return string(text), false, err
		}
		wasCR := r.afterCR
		r.afterCR = c == '\r'
		switch {
		case c == '\n' && wasCR:
		case c == '\n' || c == '\r':
			return string(text), false, nil
		case c == ':':
			next, err := r.in.Peek(1)
			if err == nil && next[0] == ' ' {
				r.skip(1)
			}
			return string(text), true, err
		case len(text) < len(short):
			text = append(text, c)
		}
	}
}

// fieldValue reads the rest of a line into its place.
func (r *eventReader) fieldValue(field string, pending *pendingEvent) error {
	const maxValue = 1024 // of any field but data
	if field == "data" && pending.data.Len() > 0 {
		pending.data.WriteByte('\n')
	}
	var value []byte
	for {
		window, err := r.window()
		if err != nil {
			return err
		}
		end := lineEnd(window)
		if field == "data" {
			if used := pending.add(window[:end]); pending.whole {
				r.skip(used)
				return nil
			}
		} else if field != "" {
			value = append(value, window[:min(end, maxValue-len(value))]...)
		}
		if end < len(window) {
			r.afterCR = window[end] == '\r'
			r.skip(end + 1)
			break
		}
		r.skip(end)
	}
	switch field {
	case "event":
		pending.name = string(bytes.TrimSpace(value))
	case "id":
		r.lastID = string(value)
	case "retry":
		if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
			r.retry = time.Duration(ms) * time.Millisecond
		}
	}
	return nil
}

// lineEnd returns the index of the first CR or LF, or else len(text).
func lineEnd(text []byte) int {
	if i := bytes.IndexByte(text, '\n'); i >= 0 {
		text = text[:i]
	}
	if i := bytes.IndexByte(text, '\r'); i >= 0 {
		return i
	}
	return len(text)
}
