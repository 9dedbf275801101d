package sqlitestore

import (
	"bytes"
	"context"
	"encoding/binary"
	"io/fs"
	"os"
	"time"

	"github.com/firnid/firn/internal/await"
)

// Checking a file means reading all of it. A large one is spared that at open if
// nothing has written to it since a store last had it open. The witness shows that
// with a seal after its count: the file's size and time of modification, as that
// store last saw them. A seal that is torn, stale or missing only costs a check.

// largeFile is the size from which a file is sealed: about 15,000 records.
const largeFile = 4 << 20

func isLarge(path string) bool {
	file, err := os.Stat(path)
	return err == nil && file.Size() >= largeFile
}

func sealOf(file fs.FileInfo) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(file.Size())), uint64(file.ModTime().UnixNano()))
}

// sealed reports whether the store at path is large and as it was left. If it has
// a log, another process may be folding that in, and gets a moment to seal it.
func sealed(ctx context.Context, path string, hasLog bool) bool {
	for range 20 {
		file, err := os.Stat(path)
		if err != nil || file.Size() < largeFile {
			return false
		}
		if witness, _ := os.ReadFile(path + witnessSuffix); len(witness) > countSize && bytes.Equal(witness[countSize:], sealOf(file)) {
			return true
		}
		if !hasLog || await.Sleep(ctx, 10*time.Millisecond) != nil {
			break
		}
	}
	return false
}

// seal vouches for the store at path, which the caller has had open since it was
// checked or found sealed.
func seal(path string, opened fs.FileInfo) {
	file, err := os.Stat(path)
	if err != nil || file.Size() < largeFile || !os.SameFile(file, opened) {
		return
	}
	if witness, err := os.OpenFile(path+witnessSuffix, os.O_WRONLY|noFollow, 0); err == nil {
		_, _ = witness.WriteAt(sealOf(file), countSize)
		witness.Close()
	}
}
