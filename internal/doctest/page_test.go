//go:build linux

package doctest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/firnid/firn/internal/cli"
	"github.com/firnid/firn/internal/testkit"
)

// TestMain puts this binary on the PATH as firn.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"firn": func() { os.Exit(cli.Main("")) }})
}

// inCheckout returns the absolute form of a path from the checkout's root.
func inCheckout(path string) string { return testkit.Must(filepath.Abs(filepath.Join("../..", path))) }

// A page is a Markdown file.
type page struct {
	path    string // from the checkout's root
	blocks  []block
	spans   []string // of code within lines
	links   []string
	anchors []string
}

// A block is a block of code. An indented one has no language.
type block struct {
	place    string // such as docs/ids.md:12
	language string
	text     string
}

func readPages() (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		for _, file := range testkit.Must(filepath.Glob(inCheckout(pattern))) {
			pages = append(pages, parsePage(testkit.Must(filepath.Rel(inCheckout("."), file)), testkit.Must(os.ReadFile(file))))
		}
	}
	return pages
}

func parsePage(path string, source []byte) page {
	p := page{path: path}
	addBlock := func(language []byte, lines *text.Segments) {
		line := 1 + bytes.Count(source[:lines.At(0).Start], []byte("\n"))
		p.blocks = append(p.blocks, block{fmt.Sprintf("%s:%d", path, line), string(language), string(lines.Value(source))})
	}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns only our errors
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			addBlock(node.Language(source), node.Lines())
		case *ast.CodeBlock:
			addBlock(nil, node.Lines())
		case *ast.CodeSpan:
			p.spans = append(p.spans, plainText(node, source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.anchors = append(p.anchors, anchor(plainText(node, source)))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func plainText(node ast.Node, source []byte) (plain string) {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		plain += plainText(child, source)
	}
	return plain
}

// anchor returns the name that GitHub gives a heading.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ' || r == '-':
			return '-'
		case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
