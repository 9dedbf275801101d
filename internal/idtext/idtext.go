// Package idtext writes batches of IDs as text, for the command and every
// protocol of the server.
package idtext

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/firnid/firn"
	"github.com/firnid/firn/pattern"
)

// A Frame is what surrounds each ID of a batch.
type Frame uint8

// The frames, shown around the ID 42.
const (
	Line       Frame = iota // 42\n
	Comma                   // 42,
	Quoted                  // "42",
	BulkString              // $2\r\n42\r\n, as in the Redis protocol
)

// MaxSize is the most bytes that one framed ID takes.
const MaxSize = 32

// MaxTextSize is the most bytes that one framed text of a pattern takes: the
// longest pattern around the longest member, with room to spare.
const MaxTextSize = 256

// around appends text in the frame, and returns where the text ends.
func (f Frame) around(dst, text []byte) (framed []byte, end int) {
	after := "\n"
	switch f {
	case Comma:
		after = ","
	case Quoted:
		dst, after = append(dst, '"'), `",`
	case BulkString:
		dst = strconv.AppendInt(append(dst, '$'), int64(len(text)), 10)
		dst, after = append(dst, "\r\n"...), "\r\n"
	}
	dst = append(dst, text...)
	return append(dst, after...), len(dst)
}

// Append appends each ID in a form and a frame.
func Append(dst []byte, ids []firn.ID, form firn.Form, frame Frame) []byte {
	var text, model [MaxSize]byte
	for len(ids) > 0 {
		id := ids[0]
		framed, end := frame.around(model[:0], form.Append(text[:0], id))
		dst, ids = append(dst, framed...), ids[1:]
		if form == firn.Decimal && id >= 1000 {
			dst, ids = appendNeighbours(dst, ids, id-id%10000, &model, len(framed), end-4)
		}
	}
	return dst
}

// AppendTexts appends each number as a stencil writes it, in a frame.
func AppendTexts(dst []byte, stencil *pattern.Stencil, numbers []firn.ID, frame Frame) []byte {
	var text [MaxTextSize]byte
	for _, n := range numbers {
		dst, _ = frame.around(dst, stencil.Append(text[:0], int64(n)))
	}
	return dst
}

// appendNeighbours appends the leading IDs that differ from the model only in
// their last four digits, as consecutive IDs do, and returns the rest. The model
// is size bytes long, has those digits at offset, and spells base with them at 0000.
func appendNeighbours(dst []byte, ids []firn.ID, base firn.ID, model *[MaxSize]byte, size, offset int) ([]byte, []firn.ID) {
	lowest := max(base, 1000) // anything smaller has fewer digits
	count, width := 0, uint64(base+10000-lowest)
	for count < len(ids) && uint64(ids[count]-lowest) < width {
		count++
	}
	if count == 0 {
		return dst, ids
	}
	at := len(dst)
	dst = slices.Grow(dst, count*size+MaxSize)
	room := dst[:cap(dst)]
	for _, id := range ids[:count] {
		// Copying the whole model is one move; the next ID overwrites the excess.
		out := (*[MaxSize]byte)(room[at:])
		*out = *model
		binary.LittleEndian.PutUint32(out[offset:], fourDigits(uint32(id-base)))
		at += size
	}
	return room[:at], ids[count:]
}

// fourDigits spells n < 10000, with the leading digit in the low byte.
func fourDigits(n uint32) uint32 {
	pairs := n/100 | n%100<<16
	tens := pairs * 103 >> 10 & 0x000f000f
	return tens | (pairs-tens*10)<<8 | 0x30303030
}
