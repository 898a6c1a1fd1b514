package main

import (
	"bytes"
	"strings"
	"testing"
)

// outcome is what one command line printed, and its exit status.
type outcome struct {
	out, err string
	exit     int
}

// monitor runs one command line in this process.
func monitor(t *testing.T, args ...string) outcome {
	t.Helper()
	var out, err bytes.Buffer
	exit := run(t.Context(), args, console{in: strings.NewReader(""), out: &out, err: &err})
	return outcome{out: out.String(), err: err.String(), exit: exit}
}

func TestAnUnknownCommandIsOneLineAndExit2(t *testing.T) {
	got := monitor(t, "frobnicate")
	if got.exit != exitError || got.out != "" || strings.Count(got.err, "\n") != 1 || !strings.Contains(got.err, "frobnicate") {
		t.Errorf("got %+v", got)
	}
}

func TestHelpGoesToStandardOutput(t *testing.T) {
	for line, want := range map[string]string{"--help": "Usage: monitor", "help": "Usage: monitor", "help crawl": "Usage: monitor crawl", "--version": version()} {
		if got := monitor(t, strings.Fields(line)...); got.exit != exitFine || !strings.Contains(got.out, want) {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}
