package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by a release build: -ldflags "-X main.release=v1.2.3".
var release string

// commit is set by builds in which Go may record none: see scripts/run.
var commit string

// version names this build: the release, else the module's version, else "dev".
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// builtFrom returns the commit of this build, with "+dirty" if Go saw edits; "" if unknown.
func builtFrom() string {
	revision, dirty := commit, ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				revision = s.Value
			case s.Key == "vcs.modified" && s.Value == "true":
				dirty = "+dirty"
			}
		}
	}
	return revision + dirty
}

type versionCommand struct{}

func (versionCommand) Run(_ context.Context, con console) error {
	from := builtFrom()
	if from != "" {
		from = ", commit " + from
	}
	_, err := fmt.Fprintf(con.out, "monitor %s (%s, %s/%s%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, from)
	return err
}
