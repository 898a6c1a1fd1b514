package main

import (
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
)

func parseNetworkFlags(args ...string) (networkFlags, error) {
	var command struct{ networkFlags }
	_, err := kong.Must(&command, kong.DefaultEnvars("MONITOR")).Parse(args)
	return command.networkFlags, err
}

func TestNetworkFlagsHaveTheirDefaultsAndVariables(t *testing.T) {
	t.Setenv("MONITOR_PUBLIC_URL", "https://monitor.example")
	got, err := parseNetworkFlags()
	if want := (networkFlags{Agent: "histor", PublicURL: "https://monitor.example", Timeout: 30 * time.Second}); err != nil || got != want {
		t.Fatalf("got %+v, %v", got, err)
	}
	if agent := got.egressConfig().UserAgent; !strings.HasSuffix(agent, " (histor; +https://monitor.example/why)") {
		t.Errorf("the User-Agent is %q", agent)
	}
	for _, token := range []string{"*", "MJ12bot", "my_bot-2.0"} {
		if _, err := parseNetworkFlags("--agent", token); err != nil {
			t.Error(err)
		}
	}
}

func TestABadNetworkFlagIsNamedInItsError(t *testing.T) {
	for _, arg := range []string{
		"--agent=", "--agent=two words", "--agent=bot/1.0", "--timeout=0s", "--timeout=-1s", "--timeout=soon",
		"--public-url=monitor.example", "--public-url=https://a:secret@monitor.example", "--public-url=https://monitor.example/?a",
		"--proxy=socks5://a:secret@proxy.example", "--contact=" + strings.Repeat("x", maxContact+1),
	} {
		name, _, _ := strings.Cut(arg, "=")
		if _, err := parseNetworkFlags(arg); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", arg, err)
		}
	}
}
