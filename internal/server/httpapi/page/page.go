// Package page is the status page. It holds no data: its scripts ask the HTTP
// API, with the visitor's token.
package page

import (
	"embed"
	"fmt"
	"html"
	"path"
	"strings"

	"github.com/firnid/firn"
)

//go:embed assets
var files embed.FS

//go:embed index.html
var indexHTML string

// Policy lets the page load and ask only its own server. Trusted types make the
// browser refuse any text that a script would parse as HTML.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// A File is the page, or something that it loads.
type File struct {
	Type    string
	Content []byte
}

// Find returns the file at /assets/NAME, or for no name the page.
func Find(name string) (file File, ok bool) {
	if name == "" {
		return File{"text/html; charset=utf-8", []byte(withPresets(indexHTML))}, true
	}
	// Package mime would ask the host, which may be wrong about scripts.
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	content, err := files.ReadFile("assets/" + name)
	return File{types[path.Ext(name)], content}, err == nil
}

// withPresets fills in the page's list of layouts. It uses no template, since
// one that is reachable makes the linker keep every unused method: 10 MB of them.
func withPresets(page string) string {
	var options strings.Builder
	for _, name := range firn.LayoutNames() {
		fmt.Fprintf(&options, `<option value="layout=%[1]s">%[1]s</option>`, html.EscapeString(name))
	}
	return strings.Replace(page, "<!-- presets -->", options.String(), 1)
}
