//go:build linux

package doctest

import (
	"net/url"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/firnid/firn/internal/testkit"
)

func TestLinks(t *testing.T) {
	pages := readPages()
	anchors, linked := map[string][]string{}, map[string]bool{"README.md": true}
	for _, p := range pages {
		anchors[p.path] = p.anchors
	}
	for _, p := range pages {
		for _, link := range p.links {
			u := testkit.Must(url.Parse(link))
			if u.IsAbs() {
				continue
			}
			target := p.path
			if u.Path != "" {
				target = path.Join(path.Dir(p.path), u.Path)
			}
			linked[target] = linked[target] || p.path == "README.md"
			if _, err := os.Stat(inCheckout(target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.path, link)
			} else if u.Fragment != "" && !slices.Contains(anchors[target], u.Fragment) {
				t.Errorf("%s links to %s, and that page has only %q", p.path, link, anchors[target])
			}
		}
	}
	for _, p := range pages {
		if path.Dir(p.path) == "docs" && !linked[p.path] {
			t.Errorf("README.md does not link to %s", p.path)
		}
	}
}
