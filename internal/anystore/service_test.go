//go:build unix

package anystore

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firnid/firn/internal/testkit"
)

// installService lays out the package's own files under a new root, and then the given ones.
func installService(t *testing.T, files map[string]string) service {
	s := service{root: t.TempDir()}
	write := func(path, text string) {
		path = filepath.Join(s.root, path)
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	if units := s.units(); len(units) > 0 {
		t.Fatalf("an empty root has the units %v", units)
	}
	for path, source := range map[string]string{"lib/systemd/system/firn.service": "firn.service", serviceSettings: "firn.env"} {
		text, err := os.ReadFile("../../deploy/" + source)
		testkit.Check(t, err)
		write(path, string(text))
	}
	for path, text := range files {
		write(path, text)
	}
	if _, started := files[privateFile]; started {
		testkit.Check(t, os.Symlink("private/firn", filepath.Join(s.root, "var/lib/firn")))
	}
	return s
}

const (
	privateFile = "var/lib/private/firn/ids.db" // where DynamicUser keeps it
	ownFile     = "home/me/.local/state/firn/ids.db"
	dropIn      = "etc/systemd/system/firn.service.d/override.conf"
	secretURL   = "postgres://firn:secret@db/ids?a=b#c"
)

func TestServiceStore(t *testing.T) {
	type files = map[string]string
	for name, test := range map[string]struct {
		files         files
		want, refusal string
	}{
		"started":         {files: files{privateFile: ""}, want: serviceFile},
		"never started":   {refusal: "systemctl start firn"},
		"own store":       {files: files{privateFile: "", ownFile: ""}, refusal: "you also have the store"},
		"URL":             {files: files{privateFile: "", serviceSettings: "FIRN_STORE=" + secretURL}, want: secretURL},
		"last one wins":   {files: files{serviceSettings: "FIRN_STORE=/a\r\n FIRN_STORE = '" + secretURL + "' \r\n#FIRN_STORE=/b\r\n"}, want: secretURL},
		"double quotes":   {files: files{serviceSettings: `FIRN_STORE="` + secretURL + `"`}, want: secretURL},
		"another file":    {files: files{serviceSettings: "FIRN_STORE=srv/ids.db", "srv/ids.db": ""}, want: "/srv/ids.db"},
		"missing file":    {files: files{privateFile: "", serviceSettings: "FIRN_STORE=/srv/ids.db"}, refusal: "not made its file"},
		"continued line":  {files: files{serviceSettings: "FIRN_STORE=" + secretURL + "\\\nmore"}, refusal: "single quotes"},
		"empty":           {files: files{privateFile: "", serviceSettings: "FIRN_STORE=\n"}, refusal: "is empty"},
		"not a URL":       {files: files{serviceSettings: "FIRN_STORE=me:secret@tcp(db)/ids"}, refusal: "neither a URL"},
		"drop-in":         {files: files{privateFile: "", dropIn: "[Service]\nEnvironment=FIRN_STORE=" + secretURL}, refusal: "override.conf names it"},
		"flag in drop-in": {files: files{privateFile: "", dropIn: "ExecStart=/usr/bin/firn serve --store /a"}, refusal: "override.conf names it"},
		"other drop-in":   {files: files{privateFile: "", dropIn: "# not FIRN_STORE\nLimitNOFILE=9"}, want: serviceFile},
	} {
		s := installService(t, test.files)
		got, err := s.store(filepath.Join(s.root, ownFile))
		said := ""
		if err != nil {
			said = err.Error()
		}
		if strings.TrimPrefix(got, s.root) != test.want || !strings.Contains(said, test.refusal) || strings.Contains(said, "secret") {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, cmp.Or(test.want, test.refusal))
		}
	}
}

func TestServiceStoreIsForRootAlone(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read everything")
	}
	for _, closed := range []string{serviceSettings, "var/lib/private"} {
		s := installService(t, map[string]string{privateFile: ""})
		path := filepath.Join(s.root, closed)
		testkit.Check(t, os.Chmod(path, 0))
		if got, err := s.store(""); err == nil || !strings.Contains(err.Error(), "use sudo") {
			t.Errorf("with %s closed: got %q, %v", closed, got, err)
		}
		testkit.Check(t, os.Chmod(path, 0o700))
	}
}
