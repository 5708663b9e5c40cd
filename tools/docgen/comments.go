package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// An entry is an option or a key of a result, with its documentation.
type entry struct {
	moduleutil.Key
	paragraphs []string
	// versionAdded is empty where the entry is as old as what holds it.
	versionAdded string
	entries      []entry
}

// comments finds the comments on the struct fields of one binary.
type comments struct {
	binary   string
	byField  map[string]string
	parsed   map[string]bool
	problems []error
}

func newComments(binary string) *comments {
	return &comments{binary: binary, byField: map[string]string{}, parsed: map[string]bool{}}
}

func (c *comments) err() error { return errors.Join(c.problems...) }

func (c *comments) document(keys []moduleutil.Key) []entry {
	entries := make([]entry, len(keys))
	for i, key := range keys {
		e := entry{Key: key, entries: c.document(key.Keys)}
		owner, field := cutLast(key.Source)
		pkg, typeName := cutLast(owner)
		comment, place := sdkComment(typeName, field), "an entry in sdkfields.yml"
		if pkg == "main" || strings.HasPrefix(pkg, collection+"/") {
			c.parse(pkg)
			comment, place = c.byField[key.Source], "a comment"
		}
		e.paragraphs = paragraphs(comment)
		if len(e.paragraphs) == 0 {
			c.problems = append(c.problems, fmt.Errorf("%s needs %s, which documents %s", key.Source, place, key.Name))
		}
		e.paragraphs = append(e.paragraphs, rules(key)...)
		entries[i] = e
	}
	return entries
}

func (c *comments) parse(pkg string) {
	if c.parsed[pkg] {
		return
	}
	c.parsed[pkg] = true
	folder := strings.TrimPrefix(pkg, collection+"/")
	if pkg == "main" {
		folder = filepath.Join("modules", c.binary)
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*.go"))
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			c.problems = append(c.problems, err)
			continue
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				c.collect(pkg, spec)
			}
		}
	}
}

func (c *comments) collect(pkg string, spec *ast.TypeSpec) {
	if structure, ok := spec.Type.(*ast.StructType); ok {
		for _, field := range structure.Fields.List {
			for _, name := range field.Names {
				c.byField[pkg+"."+spec.Name.Name+"."+name.Name] = field.Doc.Text()
			}
		}
	}
}

func cutLast(name string) (before, last string) {
	dot := strings.LastIndex(name, ".")
	return name[:dot], name[dot+1:]
}

func paragraphs(comment string) []string {
	var all []string
	for paragraph := range strings.SplitSeq(comment, "\n\n") {
		if words := strings.Fields(paragraph); len(words) > 0 {
			all = append(all, strings.Join(words, " "))
		}
	}
	return all
}

// rules puts into words what an option's tags say and ansible-doc has no field for.
func rules(key moduleutil.Key) []string {
	var sentences []string
	add := func(format, conjunction string, names []string) {
		if len(names) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, codeList(names, conjunction)))
		}
	}
	add("Required when %s.", " or ", key.RequiredIf)
	add("Needs %s.", " and ", key.Requires)
	add("Cannot be combined with %s.", " or ", key.Excludes)
	add("Falls back on %s in the environment.", ", then ", key.Env)
	if key.Deprecated != "" {
		sentences = append(sentences, "Deprecated. "+key.Deprecated)
	}
	return sentences
}

func codeList(names []string, separator string) string {
	return "`" + strings.Join(names, "`"+separator+"`") + "`"
}
