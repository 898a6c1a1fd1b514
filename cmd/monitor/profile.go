package main

import (
	"errors"
	"os"
	"runtime/pprof"
)

// profileFlags apply to every command.
type profileFlags struct {
	CPUProfile string `name:"cpu-profile" hidden:"" placeholder:"FILE" help:"Write a CPU profile for go tool pprof."`
}

// profiled runs a command, under the profiler if one was asked for.
func (f *profileFlags) profiled(command func() error) error {
	if f.CPUProfile == "" {
		return command()
	}
	file, err := os.Create(f.CPUProfile)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = command()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
