package sim

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"net/http"

	"github.com/andybalholm/brotli"
)

const (
	robotsPath         = "/robots.txt"
	maxRobotsRedirects = 5
	maxRobotsBytes     = 2 << 20
)

// robotsFile is one answer to a fetch of robots.txt. The log's lock guards it.
type robotsFile struct {
	status   int // 0 if there was no answer
	encoding string
	body     []byte
	agent    string // whose rules are held, if any
	rules    []rule
}

func (f *robotsFile) add(p []byte) {
	f.body = append(f.body, p[:min(len(p), maxRobotsBytes-len(f.body))]...)
	f.agent = ""
}

func (f *robotsFile) allows(agent, target string) bool {
	switch {
	case f.status == 0 || f.status == http.StatusTooManyRequests || f.status >= 500:
		return false
	case f.status >= 300:
		return true
	}
	if f.agent != agent {
		f.agent, f.rules = agent, rulesFor(f.text(), agent)
	}
	return allowed(f.rules, target)
}

func (f *robotsFile) text() string {
	var r io.Reader = bytes.NewReader(f.body)
	switch f.encoding {
	case "br":
		r = brotli.NewReader(r)
	case "gzip":
		if zr, err := gzip.NewReader(r); err == nil {
			r = zr
		}
	}
	text, _ := io.ReadAll(io.LimitReader(r, maxRobotsBytes)) // what could be read still binds
	return string(text)
}

// robotsRedirect is a URL that fetches of robots.txt were sent on to. Requests
// do not say which fetch they continue, so each answers for all that wait.
type robotsRedirect struct {
	expected int
	origins  map[string]int
}

// robotsOrigins returns the origins whose robots.txt r fetches, if any.
func (l *requestLog) robotsOrigins(r *http.Request, origin string) map[string]int {
	if r.Method != http.MethodGet {
		return nil
	}
	var origins map[string]int
	if r.URL.RequestURI() == robotsPath {
		origins = map[string]int{origin: 0}
	}
	key := keyOf(r.URL)
	if redirect := l.redirects[key]; redirect != nil {
		if origins == nil {
			origins = map[string]int{}
		}
		maps.Copy(origins, redirect.origins)
		if redirect.expected--; redirect.expected == 0 {
			delete(l.redirects, key)
		}
	}
	return origins
}

// robotsAnswered puts an answer in force, or follows its redirect.
func (l *requestLog) robotsAnswered(a *watchedAnswer, status int) *robotsFile {
	if status == http.StatusNotModified {
		return nil
	}
	file := &robotsFile{status: status, encoding: a.Header().Get("Content-Encoding")}
	location := a.Header().Get("Location")
	next, err := a.url.Parse(location)
	onward := map[string]int{}
	for origin, hops := range a.robotsFor {
		if status/100 == 3 && location != "" && err == nil && hops < maxRobotsRedirects {
			onward[origin] = hops + 1
		} else {
			l.rulings[origin] = file
		}
	}
	if len(onward) > 0 {
		key := keyOf(next)
		if l.redirects[key] == nil {
			l.redirects[key] = &robotsRedirect{origins: map[string]int{}}
		}
		l.redirects[key].expected++
		maps.Copy(l.redirects[key].origins, onward)
	}
	return file
}
