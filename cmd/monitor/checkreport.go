package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/internal/check"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// checkReport is what "check --json" prints.
type checkReport struct {
	Lock    string          `json:"lock"`
	Updated bool            `json:"updated"`
	Pruned  int             `json:"pruned"`
	Servers []checkedServer `json:"servers"`

	lock *check.Lock
}

type checkedServer struct {
	check.Result
	// Accept is the shell command that accepts the version shown, if the server fails the check.
	Accept string `json:"accept,omitempty"`
}

// add takes the results of a run that command would repeat.
func (r *checkReport) add(results []check.Result, command string) {
	for _, result := range results {
		server := checkedServer{Result: result}
		if result.Version != "" {
			if server.Accept = command + " " + shellFlag("accept", result.Version); strings.Contains(command, "{hidden-") {
				server.Notes = append(server.Notes, "The command that accepts it hides a token. Before you run it, put your whole URL in place of each argument that has {hidden-…}.")
			}
		}
		r.Servers = append(r.Servers, server)
	}
}

func resultsOf(servers []checkedServer) (results []check.Result) {
	for _, server := range servers {
		results = append(results, server.Result)
	}
	return results
}

func (r checkReport) failed() bool { return slices.ContainsFunc(r.Servers, checkedServer.Fails) }

func (r checkReport) count(outcome check.Outcome) (n int) {
	for _, result := range r.Servers {
		if result.Outcome == outcome {
			n++
		}
	}
	return n
}

func (r checkReport) print(w io.Writer, format string) (err error) {
	var out bytes.Buffer
	switch format {
	case "json":
		err = jsonLines(&out).Encode(r)
	case "sarif":
		err = jsonLines(&out).Encode(r.sarif())
	case "markdown":
		r.markdown(&out)
	default:
		r.text(&out)
	}
	if err != nil {
		return err
	}
	_, err = w.Write(check.Visible(bytes.ToValidUTF8(out.Bytes(), []byte("\uFFFD"))))
	return err
}

// printManagedSettings prints the settings, and the text report on standard error.
// It ends in exit status 2 exactly when it printed no settings.
func (r checkReport) printManagedSettings(con console) error {
	if err := r.print(con.err, "text"); err != nil {
		return err
	}
	settings, leftOut := check.Manage(resultsOf(r.Servers))
	if settings == nil {
		return errors.New("no settings were printed, since they would block each server that could not be checked")
	}
	for _, sentence := range leftOut {
		fmt.Fprintf(con.err, "monitor: %s\n", plain.Line(sentence))
	}
	encoder := jsonLines(con.out)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(settings); err != nil {
		return err
	}
	if r.failed() || slices.ContainsFunc(r.Servers, checkedServer.Deleted) {
		return errNegative
	}
	return nil
}

// verdicts are the words for a server's result, in the order in which a review needs them.
var verdicts = []string{"drifted", "not locked", "not checked", "accepted", "added", "changed", "unchanged", "skipped"}

func verdictOn(result checkedServer) string {
	switch {
	case result.Accepted && result.Outcome == check.NotLocked:
		return "added"
	case result.Accepted && result.Outcome == check.Drifted:
		return "accepted"
	}
	return strings.ReplaceAll(string(result.Outcome), "-", " ")
}

func (r checkReport) failuresFirst() []checkedServer {
	return slices.SortedStableFunc(slices.Values(r.Servers), func(a, b checkedServer) int {
		return slices.Index(verdicts, verdictOn(a)) - slices.Index(verdicts, verdictOn(b))
	})
}

func serverTitle(result checkedServer) string {
	return plain.Line(strings.TrimSpace(result.Name + "  " + result.URL))
}

func (r checkReport) text(out *bytes.Buffer) {
	for _, result := range r.failuresFirst() {
		fmt.Fprintf(out, "%-11s  %s\n", verdictOn(result), serverTitle(result))
		for _, line := range r.explain(result) {
			fmt.Fprintf(out, "  | %s\n", line)
		}
		if result.Accept != "" {
			fmt.Fprintf(out, "  %s\n    %s\n", acceptPrompt, result.Accept)
		}
	}
	fmt.Fprintf(out, "\n%s", r.tally())
	if r.Updated {
		fmt.Fprintf(out, " Wrote %s.", plain.Line(r.Lock))
	}
	out.WriteByte('\n')
}

const acceptPrompt = "Once you have read it, accept this version with:"

// tally counts the servers by verdict, in a sentence.
func (r checkReport) tally() string {
	servers := map[string]int{}
	for _, result := range r.Servers {
		servers[verdictOn(result)]++
	}
	var counts []string
	for _, verdict := range verdicts {
		if n := servers[verdict]; n > 0 {
			counts = append(counts, plain.Number(n)+" "+verdict)
		}
	}
	if r.Pruned > 0 {
		counts = append(counts, plain.Number(r.Pruned)+" more pruned")
	}
	return fmt.Sprintf("%s: %s.", plain.Count(len(r.Servers), "server"), strings.Join(counts, ", "))
}

// explain returns the lines under a server: what counts, in full; then the other
// changes of tools in use; and only a count of the rest, and of noise.
func (r checkReport) explain(result checkedServer) (lines []string) {
	for _, sentence := range r.sentences(result) {
		lines = append(lines, plain.Line(sentence))
	}
	isNoise := func(d toolset.Detail) bool { return d.Severity == toolset.Noise && len(d.Flags) == 0 }
	used, unused := slices.DeleteFunc(slices.Clone(result.Used), isNoise), slices.DeleteFunc(slices.Clone(result.Unused), isNoise)
	verb := "to read"
	if result.Outcome == check.Drifted && !result.Accepted {
		verb = "failing the check"
	}
	lines = slices.Concat(lines, describeDetails(result.Failures, verb), describeDetails(used, "not failing the check"))
	if len(unused) > 0 {
		var names []string
		for _, d := range unused {
			names = append(names, d.Tool)
		}
		lines = append(lines, fmt.Sprintf("%s in tools that are not in use, the gravest %s: %s",
			plain.Count(len(unused), "change"), diffOf(unused).Severity, plain.Clip(strings.Join(slices.Compact(names), ", "), 120)))
	}
	if n := len(result.Used) - len(used) + len(result.Unused) - len(unused); n > 0 {
		lines = append(lines, "noise: "+plain.Count(n, "change")+", which --json lists")
	}
	return lines
}

// sentences returns all that there is to say of a server, apart from its changes.
func (r checkReport) sentences(result checkedServer) (sentences []string) {
	if result.Detail != "" {
		sentences = append(sentences, result.Detail)
	}
	sentences = append(sentences, result.Notes...)
	for _, kind := range slices.Sorted(maps.Keys(result.Documents)) {
		if diff := result.Documents[kind]; diff.Severity != toolset.Noise && result.Outcome != check.NotLocked {
			sentences = append(sentences, diff.Summary)
		}
	}
	switch handle := cmp.Or(result.Name, result.URL); {
	case result.Deleted():
		return append(sentences, "Find out why before you use it again, or take it out of your config and run --update --prune CONFIG, which also accepts every other change.")
	case result.Outcome == check.NotChecked:
		return append(sentences, fmt.Sprintf("Give its saved tools/list with %s, or record a skip with --update %s.",
			shellFlag("tools", handle+"=FILE"), shellFlag("skip", handle+"=REASON")))
	case result.Outcome == check.NotLocked && !result.Accepted:
		return append(sentences, r.Lock+" has no tool list for it.")
	}
	return sentences
}

func describeDetails(details []toolset.Detail, verb string) []string {
	if len(details) == 0 {
		return nil
	}
	diff := diffOf(details)
	diff.Summary = plain.Count(len(details), "change") + " " + verb
	var out bytes.Buffer
	describeDiff(&out, diff)
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
}

// diffOf returns some details as a diff, with no summary.
func diffOf(details []toolset.Detail) (diff toolset.Diff) {
	diff.Add(details...)
	slices.Sort(diff.Flags)
	return diff
}
