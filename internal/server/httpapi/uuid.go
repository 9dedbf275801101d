package httpapi

import (
	"cmp"

	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/internal/uuids"
)

// uuidSize is the bytes of one UUID, without its frame.
const uuidSize = len("00000000-0000-0000-0000-000000000000")

func (c call) uuids() error {
	n, err := c.count()
	if err != nil {
		return err
	}
	version, err := uuids.ParseVersion(cmp.Or(c.params.Get("version"), "7"))
	if err != nil {
		return c.invalid("%w", err)
	}
	sh, all := c.listShape(false), newUUIDs{n: int(n), version: version, after: "\n"}
	if sh.frame == idtext.Quoted {
		all.before, all.after = `"`, `",`
	}
	c.sendList(sh, all.n, all.size()/all.n, all)
	return nil
}

// newUUIDs are the items of a list of UUIDs, which are made as they are sent.
type newUUIDs struct {
	n             int
	version       uuids.Version
	before, after string
}

func (u newUUIDs) size() int { return u.n * (len(u.before) + uuidSize + len(u.after)) }

func (u newUUIDs) appendTo(dst []byte, from, to int) []byte {
	for range to - from {
		dst = append(u.version.Append(append(dst, u.before...)), u.after...)
	}
	return dst
}

func (newUUIDs) release() {}
