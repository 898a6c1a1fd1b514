package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// These read Linux's /proc, and give zero elsewhere.

// machineCPU returns how long all cores have been busy.
func machineCPU() time.Duration {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/stat")
	var user, nice, system, idle, waiting, irq, softIRQ int64
	_, _ = fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &waiting, &irq, &softIRQ)
	return time.Duration(user+nice+system+irq+softIRQ) * tick
}

// watchMemory follows a process until the returned function is called, which
// gives its peak resident memory in MB. The figure that wait(2) reports would
// include this process's own, from before the exec.
func watchMemory(pid int) (stop func() int) {
	done, peak := make(chan struct{}), make(chan int)
	go func() {
		highest := 0
		for {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			_, line, _ := strings.Cut(string(status), "VmHWM:")
			var kibibytes int
			_, _ = fmt.Sscan(line, &kibibytes)
			highest = max(highest, kibibytes)
			select {
			case <-done:
				peak <- highest * 1024 / 1e6
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return func() int {
		close(done)
		return <-peak
	}
}
