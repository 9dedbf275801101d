package cli

import "testing"

// scripts/check-image tries the same in real containers.
func TestFleeting(t *testing.T) {
	const mounts = `1 0 0:50 / / rw - overlay overlay rw
2 1 0:51 / /dev rw - tmpfs tmpfs rw
3 1 8:1 /srv/ids /data rw shared:1 - ext4 /dev/sda1 rw
4 3 0:52 / /data/cache rw - tmpfs tmpfs rw
5 1 8:1 /srv/mine /my\040ids rw - ext4 /dev/sda1 rw
6 1 8:1 /var/lib/kubelet/pods/1/volumes/kubernetes.io~empty-dir/ids /scratch rw - ext4 /dev/sda1 rw
7 1 8:1 /srv/hidden /covered rw - ext4 /dev/sda1 rw
8 7 0:53 / /covered rw - ramfs ramfs rw
`
	for path, want := range map[string]bool{
		"/": true, "/tmp": true, "/database": true, "/dev/ids.db": true, "/data/cache/ids.db": true, "/scratch": true, "/covered": true,
		"/data": false, "/data/a/ids.db": false, "/data/cached": false, "/my ids/ids.db": false,
	} {
		if got := fleeting(path, mounts); got != want {
			t.Errorf("fleeting(%q) = %v", path, got)
		}
	}
}
