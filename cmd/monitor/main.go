// Monitor keeps a public record of remote MCP servers. Run "monitor --help"
// for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/mcpmonitor/mcp-monitor/internal/plain"
)

// Exit statuses.
const (
	exitFine     = 0
	exitNegative = 1
	exitError    = 2
)

// errNegative is what a command returns once it has printed a negative answer:
// disallowed, differs, drifted, failed audit.
var errNegative = errors.New("negative answer")

// console holds a command's streams. Data goes to out; logs and progress to err.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// commands holds a constructor for each command; each command's file adds its own.
var commands []func() kong.Option

// register adds a command. C is its flags, and has a method
// Run(context.Context, console) error.
func register[C any](group, name, help string) {
	commands = append(commands, func() kong.Option {
		return kong.DynamicCommand(name, help, group, new(C))
	})
}

func main() {
	tuneGC()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], console{in: os.Stdin, out: os.Stdout, err: os.Stderr}))
}

// run executes one command line and returns its exit status.
func run(ctx context.Context, args []string, con console) int {
	helped := false
	options := []kong.Option{
		kong.Name("monitor"),
		kong.Description("A public record of remote MCP servers: what changed, when, and what robots.txt allowed."),
		kong.DefaultEnvars("MONITOR"),
		kong.Writers(con.out, con.err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(con),
	}
	for _, command := range commands {
		options = append(options, command())
	}
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = slices.Concat(args[1:], []string{"--help"})
	case args[0] == "--version":
		args = []string{"version"}
	}
	var common profileFlags
	parsed, err := kong.Must(&common, options...).Parse(args)
	if helped {
		return exitFine
	}
	if err != nil {
		fmt.Fprintf(con.err, "monitor: %v; see \"monitor --help\"\n", err)
		return exitError
	}
	switch err := common.profiled(func() error { return parsed.Run() }); {
	case err == nil:
		return exitFine
	case errors.Is(err, errNegative):
		return exitNegative
	default:
		fmt.Fprintf(con.err, "monitor: %s\n", plain.Line(err.Error()))
		return exitError
	}
}
