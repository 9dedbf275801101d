package csvfill

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
)

const blockSize = 256 << 10

var errChanged = errors.New("it changed while it was being read: run again on a copy that nothing writes to")

// A Source is read twice, and gives the same bytes both times or fails before
// giving any that differ. A pipe is kept in a temporary file meanwhile.
type Source struct {
	from   io.Reader
	again  *os.File // the file itself, or the copy
	start  int64    // in again
	size   int64
	isCopy bool

	second bool
	seed   maphash.Seed
	sums   []uint64 // of the blocks read, or on the second pass of those to come
	buffer []byte
	block  []byte // the unread part of buffer
	atEnd  bool
	read   int64
}

// NewSource reads file from its present position. If it is no regular file, the
// reads go through stream, which can so make them interruptible.
func NewSource(file *os.File, stream io.Reader) (*Source, error) {
	s := &Source{from: file, again: file, seed: maphash.MakeSeed(), buffer: make([]byte, blockSize)}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a directory: name a CSV file")
	case info.Mode().IsRegular():
		s.start, err = file.Seek(0, io.SeekCurrent)
		s.size = info.Size() - s.start
		return s, err
	}
	if s.again, err = os.CreateTemp("", "firn-csv-"); err != nil {
		return nil, fmt.Errorf("a pipe needs a temporary copy: %w; name a file instead, or set TMPDIR", err)
	}
	os.Remove(s.again.Name()) // so that not even a crash leaves it, where the system allows this
	s.from, s.isCopy = io.TeeReader(stream, s.again), true
	return s, nil
}

// Progress returns the bytes read in this pass, and their total, or 0 if that is not known yet.
func (s *Source) Progress() (read, total int64) { return s.read, s.size }

func (s *Source) Read(p []byte) (int, error) {
	if len(s.block) == 0 {
		if s.atEnd {
			return 0, io.EOF
		}
		if err := s.nextBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.block)
	s.block, s.read = s.block[n:], s.read+int64(n)
	return n, nil
}

func (s *Source) nextBlock() error {
	n, err := io.ReadFull(s.from, s.buffer)
	atEnd := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch sum := maphash.Bytes(s.seed, s.buffer[:n]); {
	case err != nil && !atEnd:
		return err
	case !s.second:
		s.sums = append(s.sums, sum)
	case len(s.sums) == 0 || s.sums[0] != sum:
		return errChanged
	default:
		s.sums = s.sums[1:]
	}
	s.block, s.atEnd = s.buffer[:n], atEnd
	return nil
}

// Rewind starts the second pass. It fails if the file's size has changed, so
// call it before reserving IDs.
func (s *Source) Rewind() error {
	info, err := s.again.Stat()
	if err != nil {
		return err
	}
	if info.Size() != s.start+s.read {
		return errChanged
	}
	s.from, s.second, s.atEnd, s.size, s.read = s.again, true, false, s.read, 0
	_, err = s.again.Seek(s.start, io.SeekStart)
	return err
}

// Close removes any copy, and leaves the file open.
func (s *Source) Close() error {
	if !s.isCopy {
		return nil
	}
	defer os.Remove(s.again.Name())
	return s.again.Close()
}
