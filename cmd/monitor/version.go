package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by a release build: -ldflags "-X main.release=v1.2.3".
var release string

// version names this build: the release, else what Go recorded of the commit,
// else "dev".
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

type versionCommand struct{}

func (versionCommand) Run(_ context.Context, con console) error {
	_, err := fmt.Fprintf(con.out, "monitor %s (%s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
