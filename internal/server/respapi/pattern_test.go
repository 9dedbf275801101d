package respapi

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

func (r *rig) counter(name string, spec firn.CounterSpec) {
	testkit.Check(r, firn.CreateCounter(r.Context(), r.store, name, spec))
}

func TestDatedSerialsAcrossMidnight(t *testing.T) {
	inBubble(t, service.Config{}, Options{}, func(r *rig) {
		r.counter("so", firn.CounterSpec{Pattern: "SO{yy}{mm}{dd}-{n:1}", Zone: "Asia/Shanghai", Max: 5})
		r.counter("shop:*", firn.CounterSpec{Pattern: "{member}{yy}{n:2}", Zone: "UTC"})
		p := r.dial()
		const repeats = `-REFUSED space "so" has a date in its pattern, so its numbers repeat…`
		p.expect("NEXT so;INCR so;INCR so;INCRBY so 1;INCRBY so 2;NEXT so 2", "$10|SO270102-1|"+strings.Repeat(repeats+"|", 4)+"*2|$10|SO270102-2|$10|SO270102-3")
		p.expect("NEXT so;NEXT so;NEXT so", "$10|SO270102-4|$10|SO270102-5|-REFUSED …")
		p.expect("NEXT shop:a", "$5|a2701")
		time.Sleep(16 * time.Hour)
		p.expect("EXISTS so shop:a;SETNX so 0;SET so 0", `:2|:0|-REFUSED space "so" is in use…`)
		p.expect("MULTI;NEXT so;NEXT so;EXEC", "+OK|+QUEUED|+QUEUED|*2|$10|SO270103-1|$10|SO270103-2")
	})
}

func TestAnUndatedPatternAlsoGivesIntegers(t *testing.T) {
	inBubble(t, service.Config{}, Options{}, func(r *rig) {
		r.counter("ticket", firn.CounterSpec{Pattern: "T{n:3}"})
		r.dial().expect("INCR ticket;NEXT ticket;INCRBY ticket 5;NEXT ticket", ":1|$4|T002|:7|$4|T008")
	})
}

func TestLongTextsAndKeysWithRealClients(t *testing.T) {
	t.Parallel()
	r, ctx := onLoopback(t, service.Config{}, Options{}), t.Context()
	literal, member := strings.Repeat("单", 28), strings.Repeat("m", 126)
	r.counter("f:*", firn.CounterSpec{Pattern: literal + "{member}{n:18}"})
	layout := firn.MustParseLayout("time=41,worker=8,sequence=8,user=6,key=user,epoch=2025-01-01")
	testkit.Check(r, firn.CreateSnowflake(ctx, r.store, "sharded", firn.SnowflakeSpec{Layout: layout}))
	client := redis.NewClient(&redis.Options{Addr: r.addr()})
	defer client.Close()

	texts := testkit.Must(client.Do(ctx, "NEXT", "f:"+member, 3000).StringSlice())
	pipeline := client.Pipeline()
	for range 3000 {
		pipeline.Do(ctx, "NEXT", "f:"+member)
	}
	for _, reply := range testkit.Must(pipeline.Exec(ctx)) {
		texts = append(texts, testkit.Must(reply.(*redis.Cmd).Text()))
	}
	for i := range 6000 {
		if want := fmt.Sprintf("%s%s%018d", literal, member, i+1); texts[i] != want {
			t.Fatalf("got %q, want %q", texts[i], want)
		}
	}

	one := testkit.Must(client.Do(ctx, "NEXT", "sharded", "key", 63).Int64())
	two := testkit.Must(client.Do(ctx, "NEXT", "sharded", 2, "KEY", 0).Int64Slice())
	if len(two) != 2 || one&63 != 63 || two[0]&63 != 0 || two[1]&63 != 0 || one >= two[0] || two[0] >= two[1] {
		t.Errorf("got %d, then %d", one, two)
	}
	expectOutput(t, "", fmt.Sprintf("%s%s%018d\n", literal, member, 6001), find(t, "redis-tools", "redis-cli"), "-u", "redis://"+r.addr(), "NEXT", "f:"+member)
}

func TestBadKeys(t *testing.T) {
	inBubble(t, service.Config{}, Options{}, func(r *rig) {
		layout := firn.MustParseLayout("time=41,worker=8,sequence=8,user=6,key=user,epoch=2025-01-01")
		testkit.Check(r, firn.CreateSnowflake(r.Context(), r.store, "s", firn.SnowflakeSpec{Layout: layout}))
		p := r.dial()
		const missing = `-REFUSED space "s" needs a key from 0 to 63…`
		for command, want := range map[string]string{
			"NEXT s": missing, "NEXT s 2": missing, "INCR s": missing, "NEXT s;NEXT s": missing + "|" + missing,
			"NEXT s KEY 64": `-REFUSED space "s": key 64 does not fit…`, "NEXT s 2 KEY -1": `-REFUSED space "s": key -1 does not fit…`,
			"NEXT s KEY x": "-REFUSED the key is…", "NEXT s 0 KEY 1": "-REFUSED value is not…",
			"NEXT s KEY": "-REFUSED syntax error…", "NEXT s 2 5": "-REFUSED syntax error…", "NEXT s KEY 1 2": "-REFUSED syntax error…",
			"NEXT orders KEY 0": `-REFUSED space "orders" has no key field…`,
		} {
			p.expect(command, want)
		}
		p.expect("INCR orders", ":1")
	})
}
