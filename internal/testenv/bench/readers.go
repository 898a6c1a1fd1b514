package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// The load: each reader asks for a page, and reads it for up to twice thinkTime.
const (
	readerCount = 50
	thinkTime   = time.Second
)

// page is a kind of request.
type page struct {
	name string
	path func(*rand.Rand) string
}

func (p plan) pages() []page {
	server := func(r *rand.Rand) string { return fmt.Sprintf("example.host%d/server-0", r.IntN(len(p.Hosts))) }
	hostName := func(r *rand.Rand) string { return fmt.Sprintf("host%d.example", r.IntN(len(p.Hosts))) }
	return []page{
		{"front page", func(*rand.Rand) string { return "/" }},
		{"server", func(r *rand.Rand) string { return "/servers/" + server(r) }},
		{"change", func(r *rand.Rand) string { return fmt.Sprint("/changes/", 1+r.IntN(p.Changes)) }},
		{"search: host", func(r *rand.Rand) string { return "/servers?q=" + hostName(r) }},
		{"search: tool", func(r *rand.Rand) string { return "/servers?q=" + word(r) + "_" + word(r) }},
		{"by status", func(*rand.Rand) string { return "/servers?status=robots-disallowed" }},
		{"why", func(r *rand.Rand) string { return "/why?q=mcp." + hostName(r) }},
		{"feed", func(r *rand.Rand) string { return "/feed.atom?server=" + url.QueryEscape(server(r)) }},
		{"data", func(*rand.Rand) string { return "/data" }},
		{"API: server", func(r *rand.Rand) string { return "/api/v1/servers/" + server(r) }},
		{"API: changes", func(r *rand.Rand) string { return fmt.Sprint("/api/v1/changes?after=", r.IntN(p.Changes)) }},
	}
}

// readSite is the readers. They read until ctx ends, and then print their waits.
func readSite(ctx context.Context, p plan) error {
	var (
		pages   = p.pages()
		client  = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: readerCount}}
		readers sync.WaitGroup
		mu      sync.Mutex
		waits   = make([][]time.Duration, len(pages))
		failure error
	)
	for range readerCount {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(rand.Uint64(), 0))
			for time.Sleep(rand.N(thinkTime)); ctx.Err() == nil; time.Sleep(rand.N(2 * thinkTime)) {
				kind, began := random.IntN(len(pages)), time.Now()
				err := readPage(context.WithoutCancel(ctx), client, p.Site+pages[kind].path(random))
				took := time.Since(began)
				mu.Lock()
				if waits[kind] = append(waits[kind], took); failure == nil {
					failure = err
				}
				mu.Unlock()
			}
		})
	}
	readers.Wait()

	all := slices.Concat(waits...)
	var each []string
	for i, page := range pages {
		each = append(each, fmt.Sprintf("%s %.0f", page.name, percentile(waits[i], 95)))
	}
	fmt.Printf("%d requests, median %.1f ms, 95th percentile %.1f ms (%s).\n",
		len(all), percentile(all, 50), percentile(all, 95), strings.Join(each, ", "))
	return failure
}

func readPage(ctx context.Context, client *http.Client, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

// percentile returns milliseconds.
func percentile(waits []time.Duration, p int) float64 {
	if len(waits) == 0 {
		return 0
	}
	slices.Sort(waits)
	return waits[(len(waits)-1)*p/100].Seconds() * 1000
}
