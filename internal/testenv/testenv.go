// Package testenv gives tests the real things that they run against: Postgres,
// the corpus, the built binary and outside tools. A test that needs something
// missing is skipped with a message, or fails when CI is set.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Require skips the test unless ok, saying what it needs. When the variable CI
// is set the test fails instead.
func Require(t testing.TB, ok bool, what string) {
	t.Helper()
	switch {
	case ok:
	case os.Getenv("CI") != "":
		t.Fatalf("CI needs %s", what)
	default:
		t.Skipf("this test needs %s", what)
	}
}

// startDir is read before any test can change the working directory.
var startDir, _ = os.Getwd()

var moduleRoot = sync.OnceValue(func() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	return startDir
})

// Root returns the module's folder.
func Root() string { return moduleRoot() }

// Corpus returns a path in the corpus of real data, which is the folder
// MONITOR_CORPUS, else ../shared/corpus beside the module.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("MONITOR_CORPUS")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared", "corpus")
	}
	path := filepath.Join(dir, filepath.Join(elem...))
	Require(t, exists(dir), "the corpus of real data at "+dir+" (or where MONITOR_CORPUS says)")
	return path
}

// Tool returns the path of a program in the module's .tools folder or on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, dir := range []string{"bin", filepath.Join("node_modules", ".bin"), "."} {
		if path, err := exec.LookPath(filepath.Join(Root(), ".tools", dir, name)); err == nil {
			return path
		}
	}
	path, err := exec.LookPath(name)
	Require(t, err == nil, name+" in .tools/bin or on PATH (.ci/run installs it)")
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
