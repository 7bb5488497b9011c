// Package pagekit is what Andon's pages share: the layout, the style sheet, the security headers
// and the way figures are written.
//
// A page is a template that defines "title" and "main", and may define "head". Those two receive
// the page's own data. A file whose name starts with _ holds templates that all pages can call.
package pagekit

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"text/template/parse"
)

//go:embed layout.html assets
var files embed.FS

// Frame is what surrounds a page.
type Frame struct {
	Product string // beside the name Andon: "hub", or a station's name
	Nav     []Link
	Account *Link // who is signed in
	SignOut string
	Notice  string // stands above every page
}

// Link is an entry of the navigation.
type Link struct {
	Text, Path string
	Current    bool
}

// Pages are parsed templates, by their file's name without ".html".
type Pages map[string]*template.Template

// Parse panics on a faulty template: they are part of the program.
func Parse(templates fs.FS, pattern string, funcs template.FuncMap) Pages {
	base := template.Must(template.New("").Funcs(formats).Funcs(funcs).ParseFS(files, "layout.html"))
	names, _ := fs.Glob(templates, pattern)
	shared := func(name string) bool { return strings.HasPrefix(path.Base(name), "_") }
	for _, name := range names {
		if shared(name) {
			extend(base, templates, name)
		}
	}
	pages := Pages{}
	for _, name := range names {
		if !shared(name) {
			pages[strings.TrimSuffix(path.Base(name), ".html")] = extend(template.Must(base.Clone()), templates, name)
		}
	}
	return pages
}

// extend adds a file's templates. One that took another's name would replace it without a word,
// and break some other page. Only the layout's empty blocks are there to be replaced.
func extend(set *template.Template, templates fs.FS, file string) *template.Template {
	taken := map[string]*parse.Tree{}
	for _, t := range set.Templates() {
		if t.Tree != nil && !parse.IsEmptyTree(t.Tree.Root) {
			taken[t.Name()] = t.Tree
		}
	}
	template.Must(set.ParseFS(templates, file))
	for name, tree := range taken {
		if set.Lookup(name).Tree != tree {
			panic(fmt.Sprintf("%s defines the template %q a second time", file, name))
		}
	}
	return set
}

// Render writes nothing if it returns an error.
func (p Pages) Render(w http.ResponseWriter, status int, name string, frame Frame, data any) error {
	var page bytes.Buffer
	if p[name] == nil {
		return fmt.Errorf("there is no page %q", name)
	}
	err := p[name].ExecuteTemplate(&page, "layout", struct {
		Frame
		Data any
	}{frame, data})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(page.Bytes()) // fails only if the browser has gone
	return nil
}
