package respapi

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
)

// This file has the commands that callers send around INCR. None of them issues
// an ID, or moves a counter.

// A key is a name as a Redis caller sees it.
type key struct {
	firn.Space
	unknown error // why it is no space, if it is not
	unused  bool  // it is a counter that is still at its start
}

// exists is false for a family's unused member, as for a key before its first
// INCR. A caller that seeds such keys from its own tables then tries to, and
// learns that it cannot, where it would have gone on to repeat their numbers.
func (k key) exists() bool { return k.unknown == nil && (!k.unused || k.MemberOf == "") }

// key looks a name up without opening it. If that fails, it writes the error.
func (c *session) key(name []byte) (k key, ok bool) {
	if k.unknown = cmp.Or(c.refuseJava(name), firn.CheckName(string(name))); k.unknown != nil {
		return k, true
	}
	var err error
	switch k.Space, err = c.service.Lookup(c.server.ctx, c.access, string(name)); {
	case errors.Is(err, firn.ErrNotFound):
		k.unknown = err
	case err != nil:
		c.refuse(err)
		return k, false
	default:
		// A dated counter's present period says nothing of its others.
		k.unused = k.IsCounter() && k.Counter.Zone == "" && (k.Taken == 0 || k.MemberOf != "") && !c.service.IsOpen(k.Name)
	}
	return k, true
}

// javaStream starts whatever Java has serialised.
const javaStream = "\xac\xed\x00\x05"

func (c *session) refuseJava(name []byte) error {
	if bytes.HasPrefix(name, []byte(javaStream)) {
		return c.service.Refuse(service.Invalid, "the key is a serialised Java object: send it as text, as Spring's StringRedisTemplate does")
	}
	return nil
}

// get never issues: clients probe keys with GET when they connect. Nor does it
// give null for a space, which a caller would take for a count of 0.
func (c *session) get(args [][]byte) {
	if k, ok := c.key(args[0]); ok && k.unknown != nil {
		c.null()
	} else if ok {
		c.invalid(`space %q has no current value to GET: use NEXT %[1]s for a new ID, or run "firn status %[1]s"`, k.Name)
	}
}

func (c *session) exists(args [][]byte) {
	var n int64
	for _, name := range args {
		if k, ok := c.key(name); !ok {
			return
		} else if k.exists() {
			n++
		}
	}
	c.integer(n)
}

func (c *session) typeOf(args [][]byte) {
	if k, ok := c.key(args[0]); ok && k.exists() {
		c.status("string")
	} else if ok {
		c.status("none")
	}
}

func (c *session) timeToLive(args [][]byte) {
	const noExpiry, noKey = -1, -2
	if k, ok := c.key(args[0]); ok && k.exists() {
		c.integer(noExpiry)
	} else if ok {
		c.integer(noKey)
	}
}

// keepForever answers a command that would set or remove an expiry with 0, which
// in Redis says that it did not.
func (c *session) keepForever(args [][]byte) {
	switch {
	case len(args) > 1 && !isInteger(args[1]):
		c.invalid("value is not an integer or out of range: %.40q is not a time", args[1])
	case len(args) > 2 && slices.ContainsFunc(args[2:], func(arg []byte) bool { return !isAny(arg, "NX", "XX", "GT", "LT") }):
		c.invalid("syntax error: only NX, XX, GT or LT can follow the time")
	default:
		if _, ok := c.key(args[0]); ok {
			c.integer(0)
		}
	}
}

func (c *session) set(args [][]byte) {
	ifAbsent := false
	for options := args[2:]; len(options) > 0; options = options[1:] {
		switch {
		case is(options[0], "NX"):
			ifAbsent = true
		case isAny(options[0], "EX", "PX", "EXAT", "PXAT") && len(options) > 1 && isInteger(options[1]):
			options = options[1:]
		case !is(options[0], "KEEPTTL"):
			c.invalid("syntax error: use %s", c.server.commands["set"].usage)
			return
		}
	}
	if ok := c.start(args[0], args[1], ifAbsent); ok && ifAbsent {
		c.null()
	} else if ok {
		c.ok()
	}
}

func (c *session) setExpiring(args [][]byte) {
	c.set([][]byte{args[0], args[2], []byte("EX"), args[1]})
}

// setIfAbsent, like SET NX, never says that it set the key. Some callers take
// that to make the value their own ID, and two servers could both say it.
func (c *session) setIfAbsent(args [][]byte) {
	if c.start(args[0], args[1], true) {
		c.integer(0)
	}
}

// start reports whether a caller that sets a key gets what it expects, and writes an
// error if not: an unused counter must give only numbers above the value, and any
// other space must be meant to stay as it is. The key exists afterwards.
func (c *session) start(name, value []byte, ifAbsent bool) bool {
	k, ok := c.key(name)
	if !ok {
		return false
	}
	err := k.unknown
	switch n, notInteger := strconv.ParseInt(string(value), 10, 64); {
	case err != nil, !k.unused && ifAbsent:
	case !k.unused:
		err = c.service.Refuse(service.Invalid, `space %q is in use, and never goes back: send SET with NX, or move it on with "firn raise"`, k.Name)
	case notInteger != nil:
		err = c.service.Refuse(service.Invalid, "value is not an integer or out of range: space %q is a counter, and cannot hold %.40q", k.Name, value)
	case firn.ID(n) >= k.Counter.Start:
		err = c.service.Refuse(service.Invalid, `space %q would start at %d, not above %d: run "firn raise %[1]s --above %[3]d", or create counters and families with a higher --start`, k.Name, k.Counter.Start, n)
	default:
		_, err = c.space(name)
	}
	if err != nil {
		c.refuse(err)
	}
	return err == nil
}

func isInteger(arg []byte) bool {
	_, err := strconv.ParseInt(string(arg), 10, 64)
	return err == nil
}

func isAny(arg []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return is(arg, word) })
}
