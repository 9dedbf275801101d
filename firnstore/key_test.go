package firnstore_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func TestAShardKeyIsNoPartOfAMark(t *testing.T) {
	ctx, store := t.Context(), firntest.NewStore()
	layout := firn.MustParseLayout("time=41,worker=8,sequence=8,user=6,key=user,epoch=2025-01-01")
	testkit.Check(t, firn.CreateSnowflake(ctx, store, "orders", firn.SnowflakeSpec{Layout: layout}))
	host, _ := serve(t, store, tokens)
	client := connect(t, shop, host)
	gen := testkit.Must(firn.Open(ctx, client, "orders", firn.Options{}))
	id := testkit.Must(gen.NextWith(ctx, 37))
	testkit.Check(t, gen.Close())

	const end = 1 << (41 + 8)
	key := fmt.Sprint("slot/orders/", layout.Slot(id))
	old := testkit.Must(store.Get(ctx, key))
	for _, mark := range []int64{end + 1, end} {
		next := regexp.MustCompile(`"mark":"\d+"`).ReplaceAll(old, fmt.Appendf(nil, `"mark":"%d"`, mark))
		next = regexp.MustCompile(`"nonce":"\w+"`).ReplaceAll(next, fmt.Appendf(nil, `"nonce":"%024d"`, mark))
		if err := client.CompareAndSwap(ctx, key, old, next); (err == nil) != (mark == end) {
			t.Errorf("a mark of %d: %v", mark, err)
		}
	}
}
