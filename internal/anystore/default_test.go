package anystore

import (
	"path/filepath"
	"testing"
)

func TestStateFile(t *testing.T) {
	home, xdg, local := t.TempDir(), t.TempDir(), t.TempDir()
	for _, test := range []struct{ goos, home, xdg, local, want string }{
		{"linux", home, xdg, local, xdg},
		{"linux", home, "", local, home + "/.local/state"},
		{"linux", home, "relative", local, home + "/.local/state"},
		{"darwin", home, xdg, local, home + "/Library/Application Support"},
		{"windows", home, xdg, local, local},
		{"linux", "", "", local, ""},
		{"linux", ".", "", local, ""},
		{"windows", home, xdg, "", ""},
	} {
		t.Setenv("HOME", test.home)
		t.Setenv("XDG_STATE_HOME", test.xdg)
		t.Setenv("LocalAppData", test.local)
		got, err := stateFile(test.goos)
		if (err != nil) != (test.want == "") || err == nil && got != filepath.Join(test.want, "firn", "ids.db") {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}
