package sqlitestore

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
)

// witnessSuffix ends the name of the witness, a file beside the store that holds
// its count of writes and a checksum. It is written after a commit and read before
// the store, so it can lag but never lead, unless the store has gone back.
// That holds without a lock or a sync.
const witnessSuffix = "-witness"

// countSize is the length of the count and its checksum. A seal may follow.
const countSize = 12

// noWitness is the count of a witness that does not exist.
const noWitness = -1

// readWitness returns the count in the witness of the store at path.
func readWitness(path string) (int64, error) {
	for range 3 { // A read can overlap a write.
		content, err := os.ReadFile(path + witnessSuffix)
		if errors.Is(err, fs.ErrNotExist) {
			return noWitness, nil
		} else if err != nil {
			return 0, err
		}
		if len(content) >= countSize && crc32.ChecksumIEEE(content[:8]) == binary.BigEndian.Uint32(content[8:]) {
			return int64(binary.BigEndian.Uint64(content)), nil
		}
	}
	return 0, nil // It is new, or a power cut tore it.
}

// writeWitness records a count of writes that are committed. Everyone may read a
// witness, and one that this user cannot write is replaced, so that root's use of
// a store does not lock its owner out.
func writeWitness(path string, writes int64) error {
	path += witnessSuffix
	f, err := os.OpenFile(path, os.O_WRONLY|noFollow, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && os.Remove(path) == nil {
		if f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|noFollow, 0o644); err == nil {
			_ = f.Chmod(0o644) // whatever the umask, if the file system has modes
		}
	}
	if err != nil {
		return err
	}
	content := binary.BigEndian.AppendUint64(nil, uint64(writes))
	_, err = f.Write(binary.BigEndian.AppendUint32(content, crc32.ChecksumIEEE(content)))
	return errors.Join(err, f.Close())
}
