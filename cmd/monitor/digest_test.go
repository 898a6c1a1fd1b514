package main

import (
	"strings"
	"testing"
)

func TestDigestPrintsWhatStandsAndWhyTheRestIsRefused(t *testing.T) {
	const ping = "sha256-twxzxOUF9cQbdcxSazyLJl1Wbdg9mSwz72dvOmmGSZc="
	for _, c := range []struct {
		list, flag, out, err string
		exit                 int
	}{
		{`[{"name":"ping"}]`, "--json=false", "digest  " + ping + "\nextras  none\ntools   1\n", "", exitFine},
		{`[{"name":"ping"}]`, "--json", `{"digest":"` + ping + `","extras_digest":null,`, "", exitFine},
		{`[{"name":"ping","x":1e400}]`, "--json=false", "digest  " + ping + "\nextras  refused\n", "TSD-NUMBER", exitFine},
		{`[{"name":"ping","description":"\ud800","x":1}]`, "--json", `{"digest":null,"extras_digest":"sha256-`, "TSD-TEXT", exitError},
		{`[7]`, "--json", "", "TSD-TOOL", exitError},
		{`{"tools":[],"nextCursor":"2"}`, "--json", "", "TSD-PAGE", exitError},
	} {
		got := monitor(t, "digest", c.flag, savedToolList(t, c.list))
		if got.exit != c.exit || !strings.HasPrefix(got.out, c.out) || (got.out == "") != (c.out == "") ||
			!strings.Contains(got.err, c.err) || (got.err == "") != (c.err == "") {
			t.Errorf("%s: got %+v", c.list, got)
		}
	}
}
