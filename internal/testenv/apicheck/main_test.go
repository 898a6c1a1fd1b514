package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// enter makes a module of one-file packages, and makes its folder the current one.
func enter(t *testing.T, packages map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	files := map[string]string{"go.mod": "module example.com/m\n\ngo 1.26\n"}
	for name, source := range packages {
		files[filepath.Join(name, name+".go")] = "package " + name + "\n" + source
	}
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnlyIncompatibleChangesFail(t *testing.T) {
	const (
		change = "type Change struct{ Seq int64 }; func (Change) Leaf() []byte { return nil }"
		alias  = `import "example.com/m/record"; type Change = record.Change`
		web    = `import "example.com/m/store"; func Show(store.Change) {}`
	)
	api := t.TempDir()
	enter(t, map[string]string{"store": change, "web": web})
	if err := run(api, true); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name     string
		packages map[string]string
		want     string
	}{
		{"an addition", map[string]string{"store": change + "; func New() {}", "web": web}, ""},
		{"a move that leaves an alias", map[string]string{"record": change, "store": alias, "web": web}, ""},
		{"a move that changes a field", map[string]string{"record": strings.Replace(change, "int64", "int", 1), "store": alias, "web": web}, "Change.Seq: changed"},
		{"a move that loses a method", map[string]string{"record": strings.Replace(change, "Leaf", "leaf", 1), "store": alias, "web": web}, "Leaf: removed"},
		{"a copy in place of a move", map[string]string{"record": change, "store": change, "web": strings.ReplaceAll(web, "store", "record")}, "Show: changed"},
		{"a lost package", map[string]string{"store": change}, "web: removed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			enter(t, c.packages)
			if err := run(api, false); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
