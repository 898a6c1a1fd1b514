// Apicheck holds the module's exported API against the released one, with
// golang.org/x/exp/apidiff, and exits 1 if a change is incompatible. Run it from
// the module's folder:
//
//	go run ./internal/testenv/apicheck testdata/api
//
// With -renew it writes the present API there instead, a file for each package.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const extension = ".export"

// newClassifier begins apidiff's report on the one constant whose value is meant to move.
const newClassifier = "./toolset.Classifier: value changed"

func main() {
	renew := flag.Bool("renew", false, "write the present API as the released one")
	flag.Parse()
	if err := run(flag.Arg(0), *renew); err != nil {
		fmt.Fprintln(os.Stderr, "apicheck:", err)
		os.Exit(1)
	}
}

func run(dir string, renew bool) error {
	if dir == "" {
		return errors.New("name the folder that holds the released API")
	}
	present, err := load()
	if err != nil {
		return err
	}
	if renew {
		return write(dir, present)
	}
	released, err := read(dir, present.Path)
	if err != nil {
		return err
	}
	if broken := incompatible(released, present); len(broken) > 0 {
		return fmt.Errorf("these changes break programs written against the release:\n%s", strings.Join(broken, "\n"))
	}
	fmt.Printf("The released API of %d packages holds.\n", len(released.Packages))
	return nil
}

// load returns the packages of the current module that other modules can import.
func load() (*apidiff.Module, error) {
	all, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(all) > 0 || len(all) == 0 {
		return nil, errors.New("the module does not compile")
	}
	module := &apidiff.Module{Path: all[0].Module.Path}
	for _, p := range all {
		if p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			module.Packages = append(module.Packages, p.Types)
		}
	}
	return module, nil
}

func write(dir string, module *apidiff.Module) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, p := range module.Packages {
		var data bytes.Buffer
		// An empty file set leaves out positions, and so the paths of this machine.
		if err := gcexportdata.Write(&data, token.NewFileSet(), p); err != nil {
			return fmt.Errorf("write the API of %s: %w", p.Path(), err)
		}
		name := strings.ReplaceAll(strings.TrimPrefix(p.Path(), module.Path+"/"), "/", "+")
		if err := os.WriteFile(filepath.Join(dir, name+extension), data.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func read(dir, modulePath string) (*apidiff.Module, error) {
	files, _ := filepath.Glob(filepath.Join(dir, "*"+extension))
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no released API", dir)
	}
	module := &apidiff.Module{Path: modulePath}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		path := modulePath + "/" + strings.ReplaceAll(strings.TrimSuffix(filepath.Base(file), extension), "+", "/")
		p, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), map[string]*types.Package{}, path)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
		module.Packages = append(module.Packages, p)
	}
	return module, nil
}

// incompatible lists the changes that break a user of released. It alters present.
func incompatible(released, present *apidiff.Module) (messages []string) {
	for _, was := range released.Packages {
		for _, is := range present.Packages {
			if is.Path() == was.Path() {
				undoMoves(was, is, present.Packages)
			}
		}
	}
	for _, change := range apidiff.ModuleChanges(released, present).Changes {
		if !change.Compatible && !strings.HasPrefix(change.Message, newClassifier) {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

// undoMoves gives back its released package and name to each type that has moved
// to another package of the module and left an alias. apidiff knows such a type
// only by its name: it would report every use as changed, and compare none of its
// fields and methods.
func undoMoves(was, is *types.Package, module []*types.Package) {
	for _, name := range was.Scope().Names() {
		old, wasType := was.Scope().Lookup(name).(*types.TypeName)
		alias, isType := is.Scope().Lookup(name).(*types.TypeName)
		if !wasType || !isType || !old.Exported() || old.IsAlias() {
			continue
		}
		moved, named := types.Unalias(alias.Type()).(*types.Named)
		if named && moved.Obj().Pkg() != is && slices.Contains(module, moved.Obj().Pkg()) {
			*moved.Obj() = *types.NewTypeName(token.NoPos, is, name, moved)
		}
	}
}
