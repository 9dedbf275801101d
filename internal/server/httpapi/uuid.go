package httpapi

import (
	"cmp"

	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/internal/uuids"
)

// uuidSize is the most bytes that one framed UUID takes.
const uuidSize = len(`"00000000-0000-0000-0000-000000000000",`)

func (c call) uuids() error {
	n, err := c.count()
	if err != nil {
		return err
	}
	version, err := uuids.ParseVersion(cmp.Or(c.params.Get("version"), "7"))
	if err != nil {
		return c.invalid("%w", err)
	}
	sh, before, after := c.listShape(false), "", "\n"
	if sh.frame == idtext.Quoted {
		before, after = `"`, `",`
	}
	c.sendList(sh, int(n), uuidSize, func(dst []byte, from, to int) []byte {
		for range to - from {
			dst = append(version.Append(append(dst, before...)), after...)
		}
		return dst
	})
	return nil
}
