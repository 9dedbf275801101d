// Package page is the status page. It holds no data: its scripts ask the HTTP
// API, with the visitor's token.
package page

import (
	"embed"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"

	"github.com/firnid/firn"
)

//go:embed assets
var files embed.FS

//go:embed index.html
var indexHTML string

// policy lets the page load and ask only its own server. Trusted types make the
// browser refuse any text that a script would parse as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page at /, and its files at /assets/NAME.
func Handler() http.Handler {
	index := withPresets(indexHTML)
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{name}", http.FileServerFS(files))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, index) // it fails only if the visitor has left
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		mux.ServeHTTP(w, r)
	})
}

// withPresets fills in the page's list of presets. It uses no template, since
// one that is reachable makes the linker keep every unused method: 10 MB of them.
func withPresets(page string) string {
	var options strings.Builder
	for _, name := range firn.Presets() {
		fmt.Fprintf(&options, `<option value="layout=%[1]s">%[1]s</option>`, html.EscapeString(name))
	}
	return strings.Replace(page, "<!-- presets -->", options.String(), 1)
}
