package main

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/mcpmonitor/mcp-monitor/internal/testenv"
	"github.com/mcpmonitor/mcp-monitor/internal/testenv/rig"
)

// BenchmarkExportAMillionChanges runs the built binary over a made-up log whose
// rows are about 850 bytes of JSONL each. Run it with -benchtime 1x.
func BenchmarkExportAMillionChanges(b *testing.B) {
	const rows = 1_000_000
	r := rig.New(b)
	r.Unchecked = true
	if _, err := r.SQL.Exec(b.Context(), `
		INSERT INTO changes (seq, at, previous_at, server_id, server, endpoint, kind, severity, flags, summary, before, after,
			classifier, imported, details, content_hash, tree)
		SELECT n, at, at - interval '6 hours', n % 30000, 'com.example/s' || n % 30000, 'https://s' || n % 30000 || '.example/mcp',
			'tools', 'wording', '{}', 'forecast: its description changed', digest, digest, 1, false,
			convert_to('[{"tool":"forecast","path":"/description","reason":"description","severity":"wording","flags":[],"before":"'
				|| words || '","after":"' || words || '!"}]', 'UTF8'), digest, ''
		FROM (SELECT n, timestamptz '2026-01-01' + n * interval '10 seconds' AS at, repeat(md5(n::text) || ' ', 4) AS words,
			'sha256-' || encode(sha256(int8send(n)), 'base64') AS digest FROM generate_series(1, $1::bigint) n OFFSET 0) made`, rows); err != nil {
		b.Fatal(err)
	}
	if _, err := r.SQL.Exec(b.Context(), `VACUUM ANALYZE changes`); err != nil {
		b.Fatal(err)
	}
	binary := testenv.Binary(b)
	for _, format := range []string{"jsonl", "csv", "parquet"} {
		b.Run(format, func(b *testing.B) {
			var state *os.ProcessState
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), binary, "export", "changes", "--format", format, "--database-url", r.DatabaseURL)
				cmd.Stderr = b.Output()
				if err := cmd.Run(); err != nil {
					b.Fatal(err)
				}
				state = cmd.ProcessState
			}
			peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
			if runtime.GOOS != "darwin" { // which alone counts in bytes
				peak *= 1024
			}
			b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
			b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
			b.ReportMetric(peak/1e6, "peak-MB")
		})
	}
}
