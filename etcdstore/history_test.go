package etcdstore

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/firnid/firn/internal/netstore/netstoretest"
	"github.com/firnid/firn/internal/testserver"
)

func TestRestoreChangesHistory(t *testing.T) {
	t.Parallel()
	tool, err := testserver.Find("etcd-client", "etcdutl", "etcdctl")
	testserver.Require(t, err)
	dir, err := os.MkdirTemp("", "firn-restore") // The server's user cannot enter t.TempDir.
	testserver.Require(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	testserver.Require(t, testserver.HandOver(dir))
	data, backup := filepath.Join(dir, "data"), filepath.Join(dir, "backup")
	server := testserver.For(t, testserver.Etcd, "--data-dir", data)
	store, err := open(t, Options{}, server.Addr)
	testserver.Require(t, err)
	before := netstoretest.Record(t, store)

	snapshot, err := store.client.Snapshot(t.Context())
	testserver.Require(t, err)
	defer snapshot.Close()
	content, err := io.ReadAll(snapshot)
	testserver.Require(t, err)
	testserver.Require(t, os.WriteFile(backup, content, 0o600))
	testserver.Require(t, store.CompareAndSwap(t.Context(), "lost", nil, []byte("v")))

	testserver.Require(t, server.Restart())
	netstoretest.Same(t, store, before)

	server.Kill()
	testserver.Require(t, os.RemoveAll(data))
	restore := exec.CommandContext(t.Context(), tool, "snapshot", "restore", backup, "--data-dir", data, "--initial-cluster-token", "another")
	if out, err := restore.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	testserver.Require(t, filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, testserver.HandOver(path))
	}))
	testserver.Require(t, server.Restart())
	netstoretest.Holds(t, store, "lost", "")
	netstoretest.Changed(t, store, before)
}
