package web

import (
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

// maxRateClients bounds the limiter's memory. The client that has been quiet
// for longest is forgotten, and starts afresh.
const maxRateClients = 50_000

// rateLimiter gives each client a bucket that holds a minute's requests and refills evenly.
type rateLimiter struct {
	perMinute  int
	trustProxy bool
	now        func() time.Time

	mu      sync.Mutex
	buckets *simplelru.LRU[netip.Addr, *rate.Limiter]
}

func newRateLimiter(options Options) *rateLimiter {
	buckets, _ := simplelru.NewLRU[netip.Addr, *rate.Limiter](maxRateClients, nil) // fails only for a size below 1
	return &rateLimiter{perMinute: options.RateLimit, trustProxy: options.TrustProxy, now: options.Now, buckets: buckets}
}

// limit answers 429 in next's place once a client has used up its requests.
func (l *rateLimiter) limit(next http.Handler) http.Handler {
	if l.perMinute <= 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		left, wait := l.take(rateClient(r, l.trustProxy))
		w.Header().Set("RateLimit-Limit", strconv.Itoa(l.perMinute))
		w.Header().Set("RateLimit-Remaining", strconv.Itoa(left))
		if wait == 0 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", strconv.Itoa(wait))
		writeAPIProblem(w, http.StatusTooManyRequests, fmt.Sprintf(
			"The limit is %d requests a minute; try again in %d s. The whole record is at /data.", l.perMinute, wait))
	})
}

// take spends one request, or else says how many seconds it is until there is one.
func (l *rateLimiter) take(client netip.Addr) (left, wait int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, known := l.buckets.Get(client)
	if !known {
		bucket = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
		l.buckets.Add(client, bucket)
	}
	now := l.now()
	if bucket.AllowN(now, 1) {
		return int(bucket.TokensAt(now)), 0
	}
	return 0, max(1, int(math.Ceil((1-bucket.TokensAt(now))/float64(bucket.Limit()))))
}

// rateClient returns who is asking: an IPv4 address, or an IPv6 /64, since one
// subscriber holds all of that. Of X-Forwarded-For only the last entry counts,
// which our own proxy wrote; the client may have written the others.
func rateClient(r *http.Request, trustProxy bool) netip.Addr {
	addr := parseClientAddr(r.RemoteAddr)
	if hops := r.Header.Values("X-Forwarded-For"); trustProxy && len(hops) > 0 {
		last := hops[len(hops)-1]
		if forwarded := parseClientAddr(last[strings.LastIndexByte(last, ',')+1:]); forwarded.IsValid() {
			addr = forwarded
		}
	}
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return addr
}

// parseClientAddr reads an address with or without a port; it returns the zero one for anything else.
func parseClientAddr(text string) netip.Addr {
	text = strings.TrimSpace(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap()
	}
	addr, _ := netip.ParseAddr(strings.Trim(text, "[]"))
	return addr.Unmap()
}
