package respapi

import (
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/firnid/firn/internal/server/service"
)

// flushSize is how many bytes of replies are gathered before they are sent.
const flushSize = 8 << 10

// A replyBuffer has room for one more piece of IDs when it is almost full.
type replyBuffer [flushSize + piece]byte

// Replies gathers what is to be sent on a link.
type replies struct {
	link  *link
	out   []byte
	resp3 bool
}

func (r *replies) flush() {
	if len(r.out) > 0 && !r.link.failed {
		r.link.write(r.out)
	}
	r.out = r.out[:0]
}

func (r *replies) flushIfFull() {
	if len(r.out) >= flushSize {
		r.flush()
	}
}

func (r *replies) numbered(kind byte, n int64) {
	r.out = append(strconv.AppendInt(append(r.out, kind), n, 10), '\r', '\n')
}

func (r *replies) integer(n int64) { r.numbered(':', n) }
func (r *replies) array(n int)     { r.numbered('*', int64(n)) }
func (r *replies) ok()             { r.status("OK") }

// status writes a word of our own.
func (r *replies) status(word string) {
	r.out = append(append(append(r.out, '+'), word...), '\r', '\n')
}

func (r *replies) bulk(texts ...string) {
	for _, text := range texts {
		r.numbered('$', int64(len(text)))
		r.out = append(append(r.out, text...), '\r', '\n')
	}
}

// pairs starts a map.
func (r *replies) pairs(n int) {
	if r.resp3 {
		r.numbered('%', int64(n))
	} else {
		r.array(2 * n)
	}
}

func (r *replies) null() {
	if r.resp3 {
		r.out = append(r.out, "_\r\n"...)
	} else {
		r.numbered('$', -1)
	}
}

// fail writes an error. No text can end its line early or drive a terminal.
func (r *replies) fail(code, text string) {
	r.out = append(append(append(r.out, '-'), code...), ' ')
	for _, c := range text {
		if !unicode.IsPrint(c) {
			c = ' '
		}
		r.out = utf8.AppendRune(r.out, c)
	}
	r.out = append(r.out, '\r', '\n')
}

// refuse writes one of the service's errors, under the code that Redis has for its kind.
// The rest are not ERR, for which phpredis throws nothing and returns false: to PHP, the ID 0.
func (r *replies) refuse(err error) {
	code := "REFUSED"
	switch service.KindOf(err) {
	case service.Unauthenticated:
		code = "NOAUTH"
	case service.Forbidden:
		code = "NOPERM"
	case service.Busy, service.Unavailable, service.Moved:
		code = "TRYAGAIN"
	}
	r.fail(code, err.Error())
}
