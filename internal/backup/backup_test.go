package backup

import "testing"

func TestNoPasswordReachesACommandLine(t *testing.T) {
	for url, want := range map[string][2]string{
		"postgres://me:s%40cret@db:5432/record?pool_max_conns=4&sslmode=require": {"postgres://me@db:5432/record?sslmode=require", "s@cret"},
		"postgres:///record?host=%2Fmy+data&password=secret":                     {"postgres:///record?host=%2Fmy%20data", "secret"},
	} {
		if address, password := forLibpq(url); [2]string{address, password} != want {
			t.Errorf("%s: got %q and %q", url, address, password)
		}
	}
}
