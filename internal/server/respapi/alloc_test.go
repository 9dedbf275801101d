//go:build !race

package respapi

import (
	"bytes"
	"testing"
)

// The race detector makes pools drop what they are given.
func TestIssuingDoesNotAllocate(t *testing.T) {
	open(t, func(r *rig) {
		c := newSession(r.server, &link{})
		in := []byte(encode("INCR orders;INCRBY orders 1;NEXT orders;MULTI;INCR orders;EXEC") + "PING\r\n")
		allocations := testing.AllocsPerRun(1000, func() {
			c.out = c.out[:0]
			c.answer(in)
		})
		if allocations > 0 || !bytes.HasSuffix(c.out, []byte("*1\r\n:4004\r\n+PONG\r\n")) {
			r.Errorf("%v allocations, for %q", allocations, c.out)
		}
	})
}
