package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpmonitor/mcp-monitor/internal/delay"
	"github.com/mcpmonitor/mcp-monitor/internal/signedlog"
)

// How long a rate limit is put up with, for one request.
const (
	maxWait  = 10 * time.Minute
	maxWaits = 20
)

// Monitor is a running monitor.
type Monitor struct {
	// URL is where its site is, with no final slash.
	URL    string
	Client *http.Client
	// Timeout bounds each request.
	Timeout time.Duration
	// Wait pauses for as long as the monitor's rate limit asks.
	Wait func(context.Context, time.Duration) error
}

// Verify checks every change under the monitor's present checkpoint. Those
// that are appended meanwhile are left for next time.
func (m *Monitor) Verify(ctx context.Context, o Options) (*Report, error) {
	key, err := fetch(ctx, m, "/log/key", MaxSmallFile, signedlog.ParsePublicKey)
	if err != nil {
		return nil, err
	}
	head, err := fetch(ctx, m, "/log/checkpoint", MaxSmallFile, signedlog.ParseCheckpoint)
	if err != nil {
		return nil, err
	}
	report := newReport(o)
	if !report.checkSignatures(o, key, head) {
		return report, nil
	}
	leaves, err := m.leaves(ctx, head.N)
	if err != nil {
		return nil, err
	}
	w, sound := newWalk(report, o, head.Tree, leaves)
	if err := m.walkChanges(ctx, w); err != nil {
		return nil, err
	}
	w.finish()
	if report.Verified && !sound {
		report.fault(Rewritten, 0, "the changes give the signed root, but the leaf hashes that the monitor serves do not")
	}
	if report.Verified && o.Saved != nil {
		err = m.checkProof(ctx, report, o.Saved.Tree, head.Tree)
	}
	return report, err
}

// page is a page of a list of the API.
type page[T any] struct {
	Items []T    `json:"items"`
	Next  *int64 `json:"next"`
}

// eachPage follows a list until visit has had enough.
func eachPage[T any](ctx context.Context, m *Monitor, path string, visit func([]T) (more bool)) error {
	for after := int64(0); ; {
		p, err := fetch(ctx, m, path+"&after="+strconv.FormatInt(after, 10), maxChange, parseJSON[page[T]])
		switch {
		case err != nil:
			return err
		case p.Items == nil:
			return fmt.Errorf("%s%s did not answer with a list", m.URL, path)
		case !visit(p.Items) || p.Next == nil:
			return nil
		case *p.Next <= after || len(p.Items) == 0:
			return fmt.Errorf("%s%s does not move on after %d", m.URL, path, after)
		}
		after = *p.Next
	}
}

func (m *Monitor) leaves(ctx context.Context, size int64) (leaves []tlog.Hash, err error) {
	type leaf struct {
		Hash tlog.Hash `json:"hash"`
	}
	err = eachPage(ctx, m, "/api/v1/log/leaves?limit=10000", func(items []leaf) bool {
		for _, item := range items[:min(int64(len(items)), size-int64(len(leaves)))] {
			leaves = append(leaves, item.Hash)
		}
		return int64(len(leaves)) < size
	})
	return leaves, err
}

func (m *Monitor) walkChanges(ctx context.Context, w *walk) error {
	var (
		read   int64
		newest int64 // of the changes that the checkpoint does not cover
	)
	err := eachPage(ctx, m, "/api/v1/changes?limit=1000", func(items []json.RawMessage) bool {
		for _, raw := range items {
			read++
			if c, flaw := decodeChange(raw); c.Seq > w.head.N {
				newest = max(newest, c.Seq)
			} else {
				w.check(c, flaw)
			}
		}
		return newest == 0 && read <= 2*w.head.N
	})
	if err != nil || newest == 0 {
		return err
	}
	// They may have come since the checkpoint; if no newer one covers them, they were slipped in.
	now, err := fetch(ctx, m, "/log/checkpoint", MaxSmallFile, signedlog.ParseCheckpoint)
	if err == nil && newest > now.N {
		w.report.fault(Added, newest, "change %d was added: the signed log does not hold it", newest)
	}
	return err
}

func (m *Monitor) checkProof(ctx context.Context, report *Report, saved, head tlog.Tree) error {
	if saved.N > 0 { // every tree extends the empty one
		type consistency struct {
			Proof tlog.TreeProof `json:"proof"`
		}
		answer, err := fetch(ctx, m, fmt.Sprintf("/api/v1/log/consistency?from=%d&to=%d", saved.N, head.N), MaxSmallFile, parseJSON[consistency])
		if err != nil {
			return err
		}
		if tlog.CheckTree(answer.Proof, head.N, head.Hash, saved.N, saved.Hash) != nil {
			report.fault(Rewritten, 0, "the monitor's proof that its log extends the saved checkpoint is false")
			return nil
		}
	}
	report.Extends = &saved.N
	return nil
}

func parseJSON[T any](body []byte) (value T, err error) {
	err = json.Unmarshal(body, &value)
	return value, err
}

// fetch gets a path and parses its body, waiting out the monitor's rate limit.
func fetch[T any](ctx context.Context, m *Monitor, path string, limit int64, parse func([]byte) (T, error)) (value T, err error) {
	for waits := 0; ; waits++ {
		body, wait, err := m.get(ctx, path, limit)
		switch {
		case err != nil:
		case wait == 0:
			value, err = parse(body)
		case wait > maxWait || waits == maxWaits:
			err = fmt.Errorf("the monitor's rate limit asks for another %v; try again later", wait)
		default:
			if err = m.Wait(ctx, wait); err == nil {
				continue
			}
		}
		if err != nil {
			err = fmt.Errorf("cannot read %s%s: %w", m.URL, path, err)
		}
		return value, err
	}
}

// get returns a body, or else how long to wait before asking again.
func (m *Monitor) get(ctx context.Context, path string, limit int64) (body []byte, wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.URL+path, nil)
	if err != nil {
		return nil, 0, err
	}
	resp, err := m.Client.Do(req)
	if err != nil {
		return nil, 0, errors.Unwrap(err) // the outer error only repeats the URL
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusTooManyRequests:
		return nil, max(cmp.Or(delay.Asked(resp.Header, time.Now()), 5*time.Second), time.Second), nil
	case http.StatusNotFound:
		return nil, 0, errors.New("it answered 404; give the address of a monitor's front page")
	default:
		return nil, 0, fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	if body, err = io.ReadAll(io.LimitReader(resp.Body, limit+1)); int64(len(body)) > limit {
		return nil, 0, fmt.Errorf("the answer is larger than the limit of %d MiB", limit>>20)
	}
	return body, 0, err
}
