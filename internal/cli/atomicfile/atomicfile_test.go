//go:build unix

package atomicfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/firnid/firn/internal/cli/atomicfile"
	"github.com/firnid/firn/internal/testkit"
)

func TestReplacingThroughALink(t *testing.T) {
	for want, end := range map[string]func(f *atomicfile.File, path string){
		"new": func(f *atomicfile.File, _ string) { testkit.Check(t, f.Commit()) },
		"old": func(*atomicfile.File, string) {},
		"another's": func(f *atomicfile.File, path string) {
			testkit.Check(t, os.WriteFile(path, []byte("another's"), 0))
			if f.Commit() == nil {
				t.Error("replaced a file that had changed")
			}
		},
	} {
		dir := t.TempDir()
		path, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
		testkit.Check(t, os.WriteFile(path, []byte("old"), 0o600))
		testkit.Check(t, os.Chmod(path, 0o660))
		testkit.Check(t, os.Symlink("file", link))
		f, err := atomicfile.Create(link)
		testkit.Check(t, err)
		_, err = f.WriteString("new")
		testkit.Check(t, err)
		end(f, path)
		f.Discard()

		got, err := os.ReadFile(path)
		testkit.Check(t, err)
		info, err := os.Stat(path)
		testkit.Check(t, err)
		if entries, _ := os.ReadDir(dir); string(got) != want || info.Mode() != 0o660 || len(entries) != 2 {
			t.Errorf("got %q with mode %v among %v, want %q", got, info.Mode(), entries, want)
		}
	}
}
