package httpapi

import (
	"bufio"
	"errors"
	"io"

	"github.com/firnid/firn/internal/idtext"
)

const (
	// pieceSize is the most bytes of a list that are in memory as text at once.
	pieceSize = 32 << 10
	// writeBuffer has room for a header and a piece, so that they take one system call.
	writeBuffer = pieceSize + 1<<10
)

// A shape is what surrounds the items of a list.
type shape struct {
	contentType string
	head        string
	frame       idtext.Frame
	tail        string // takes the place of the last item's comma or newline
}

// listShape returns the shape that the caller asks for. JSON has strings unless
// numbers are safe.
func (c call) listShape(numbers bool) shape {
	switch {
	case !c.wantsJSON():
		return shape{textType, "", idtext.Line, "\n"}
	case numbers:
		return shape{jsonType, `{"ids":[`, idtext.Comma, "]}\n"}
	}
	return shape{jsonType, `{"ids":[`, idtext.Quoted, "]}\n"}
}

// items are what a list frames.
type items interface {
	// size returns the bytes of all items, with their frames.
	size() int
	appendTo(dst []byte, from, to int) []byte
	release()
}

// A list is a body that is made as it is sent. fasthttp closes it, sent or not.
type list struct {
	shape
	items       items
	n, perPiece int
}

// sendList answers with n items, at least one, of at most itemSize bytes each. It
// states the length, so that any client can tell if the list is cut short.
// fasthttp would otherwise send chunks of 4 KiB, even to a client of HTTP/1.0.
func (c call) sendList(sh shape, n, itemSize int, all items) {
	c.conn.list = list{sh, all, n, pieceSize / itemSize}
	c.r.SetContentType(sh.contentType)
	c.r.SetBodyStream(&c.conn.list, len(sh.head)+all.size()-1+len(sh.tail))
}

// WriteTo makes each piece in place, in the buffer that fasthttp passes.
func (l *list) WriteTo(w io.Writer) (written int64, err error) {
	out := bufio.NewWriterSize(w, writeBuffer)
	for from, to := 0, 0; to < l.n && err == nil; from = to {
		piece := out.AvailableBuffer()
		if from == 0 {
			piece = append(piece, l.head...)
		}
		to = min(from+l.perPiece, l.n)
		if piece = l.items.appendTo(piece, from, to); to == l.n {
			piece = append(piece[:len(piece)-1], l.tail...)
		}
		n, _ := out.Write(piece) // Flush repeats its error
		written += int64(n)
		err = out.Flush()
	}
	return written, err
}

// Read is only for SetBodyStream's type. Given a length, fasthttp uses WriteTo.
func (l *list) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (l *list) Close() error {
	l.items.release()
	return nil
}
