package robots_test

import (
	"net/url"
	"testing"

	"github.com/temoto/robotstxt"

	"github.com/mcpmonitor/mcp-monitor/robots"
)

// BenchmarkCorpus times both packages on the real files that both can parse.
// An operation is one pass over all the files, or over all their URLs.
func BenchmarkCorpus(b *testing.B) {
	type sample struct {
		data   []byte
		ours   *robots.File
		theirs *robotstxt.RobotsData
		urls   []*url.URL
	}
	var samples []sample
	urls := 0
	for _, data := range corpusFiles(b) {
		theirs, err := robotstxt.FromBytes(data)
		if err != nil {
			continue
		}
		s := sample{data: data, ours: robots.Parse(data), theirs: theirs}
		for _, target := range probes(s.ours, 40) {
			s.urls = append(s.urls, at(target))
		}
		samples, urls = append(samples, s), urls+len(s.urls)
	}
	run := func(name, unit string, n int, pass func(sample)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for _, s := range samples {
					pass(s)
				}
			}
			b.ReportMetric(float64(n), unit+"s")
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/"+unit)
		})
	}
	run("parse/robots", "file", len(samples), func(s sample) { robots.Parse(s.data) })
	run("parse/temoto", "file", len(samples), func(s sample) { _, _ = robotstxt.FromBytes(s.data) })
	run("decide/robots", "url", urls, func(s sample) {
		for _, u := range s.urls {
			s.ours.Decide("histor", u)
		}
	})
	run("decide/temoto", "url", urls, func(s sample) {
		for _, u := range s.urls {
			s.theirs.TestAgent(u.RequestURI(), "histor")
		}
	})
}
