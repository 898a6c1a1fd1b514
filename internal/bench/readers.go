package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// The load: each reader asks for a page, and reads it for up to twice thinkTime.
const (
	readerCount = 50
	thinkTime   = time.Second
	idleLoad    = 30 * time.Second
)

// lengthenLog adds invented tools changes, spread over the endpoints and the
// past year, before the real ones. Their hashes are zeros: no route under test reads them.
const lengthenLog = `
	CREATE TEMP TABLE readable AS SELECT row_number() OVER () - 1 AS n, e.id, server_id, url, list_id, name
		FROM endpoints e JOIN servers s ON s.id = server_id WHERE list_id IS NOT NULL;
	UPDATE changes SET seq = seq + %[1]d + (SELECT seq FROM log_head);
	UPDATE changes SET seq = seq - (SELECT seq FROM log_head);
	INSERT INTO changes (seq, at, previous_at, server_id, endpoint_id, server, endpoint, kind, severity, flags, summary,
		classifier, imported, details, content_hash, identity, before_list, after_list, tree)
	SELECT i, at, at - interval '6 hours', server_id, id, name, url, 'tools',
		(ARRAY['noise', 'noise', 'noise', 'wording', 'wording', 'wording', 'wording', 'additive', 'additive', 'breaking'])[1 + i %% 10],
		CASE WHEN i %% 101 = 0 THEN '{new-url}' ELSE '{}' END::text[], 'search: description reworded', 1, false,
		convert_to('[{"tool":"search","path":"/description","reason":"description-changed","severity":"wording","flags":[],' ||
			'"before":"' || repeat('Finds a record by its name. ', 6) || '","after":"' || repeat('Finds a record by its title. ', 6) || '"}]', 'UTF8'),
		'', sha256(int8send(i)), list_id, list_id, decode(repeat('00', 32), 'hex')
	FROM (SELECT i, now() - interval '1 day' - interval '365 days' * (1 - i::float8 / %[1]d) AS at FROM generate_series(1::bigint, %[1]d) i) i
	JOIN readable ON n = (i * 7919) %% (SELECT count(*) FROM readable) ORDER BY i;
	UPDATE log_head SET seq = seq + %[1]d, frontier = decode(repeat('00', 32 * 64), 'hex');
	DELETE FROM change_days;
	INSERT INTO change_days SELECT (at AT TIME ZONE 'UTC')::date, kind, severity, count(*) FROM changes GROUP BY 1, 2, 3`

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

var servingAt = regexp.MustCompile(`url=(http://\S+)`)

// readers measures the site on a long log, by itself and during a sweep.
func (t *trial) readers(ctx context.Context) error {
	if err := t.sql(ctx, func(conn *pgx.Conn) error {
		var long bool // already, in a database that was kept
		if err := conn.QueryRow(ctx, `SELECT seq >= $1 FROM log_head`, t.Changes).Scan(&long); err != nil || long {
			return err
		}
		for _, statement := range []string{fmt.Sprintf(lengthenLog, t.Changes), `VACUUM ANALYZE`, `CHECKPOINT`} {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return fmt.Errorf("lengthen the log: %w", err)
			}
		}
		return nil
	}); err != nil {
		return err
	}
	web := t.monitor(ctx, "serve", "--role", "web", "--listen", "127.0.0.1:0", "--rate-limit", "0")
	web.Stderr = nil
	log, err := web.StderrPipe()
	if err = errors.Join(err, web.Start()); err != nil {
		return err
	}
	defer func() { _, _ = web.Process.Signal(syscall.SIGTERM), web.Wait() }()
	first, _ := bufio.NewReader(log).ReadString('\n')
	found := servingAt.FindStringSubmatch(first)
	if found == nil {
		return fmt.Errorf("the site did not start: %s", first)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()

	if err := t.load(ctx, found[1], "with no sweep", func() error {
		time.Sleep(idleLoad)
		return nil
	}); err != nil {
		return err
	}
	return t.load(ctx, found[1], "during a sweep", func() error {
		_, err := t.sweep(ctx, "with readers")
		return err
	})
}

// load runs the readers for as long as meanwhile takes, and prints their waits.
func (t *trial) load(ctx context.Context, site, when string, meanwhile func() error) error {
	cmd, err := t.clientCommand(ctx, "readers", plan{Site: site, Hosts: t.hosts, Changes: t.Changes})
	if err != nil {
		return err
	}
	var report strings.Builder
	cmd.Stdout = &report
	if err := cmd.Start(); err != nil {
		return err
	}
	err = errors.Join(meanwhile(), cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
	fmt.Printf("%d readers %s: %s", readerCount, when, &report)
	return err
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
