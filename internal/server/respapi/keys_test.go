package respapi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

func TestRepliesAboutKeysAreThoseOfRedis(t *testing.T) {
	t.Parallel()
	replies := func(addr string) (got []string) {
		client := redis.NewClient(&redis.Options{Addr: addr})
		defer client.Close()
		ask := func(words ...any) { got = append(got, fmt.Sprint(client.Do(t.Context(), words...))) }
		describe := func(key string) {
			for _, command := range []string{"EXISTS", "TYPE", "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME", "PERSIST"} {
				ask(command, key)
			}
			for _, command := range []string{"EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT"} {
				ask(command, key, 1<<40, "XX") // which sets no expiry in Redis either
			}
		}
		for _, key := range []string{"nope", "no name", "day:1"} {
			describe(key)
			ask("EXPIRE", key, 60)
		}
		for _, key := range []string{"orders", "ordered", "day:1"} {
			ask("INCR", key)
			describe(key)
			ask("SETNX", key, 500)
			ask("SET", key, "text", "nx")
			ask("SET", key, 0, "EX", 60, "NX")
			ask("INCR", key)
		}
		ask("SET", "day:2", 0)
		describe("day:2")
		ask("INCR", "day:2")
		ask("EXISTS", "orders", "nope", "orders", "day:3")
		return got
	}
	want := replies(testserver.For(t, testserver.Redis).Addr)
	for i, got := range replies(onLoopback(t, service.Config{}, Options{}).addr()) {
		if got != want[i] {
			t.Errorf("got %s, and from Redis %s", got, want[i])
		}
	}
}

func TestAValueThatWouldNotBeHonouredIsRefused(t *testing.T) {
	open(t, func(r *rig) {
		p := r.dial()
		for _, name := range []string{"day:1", "orders"} {
			refusal := fmt.Sprintf(`-REFUSED space %q would start at 1, not above 500: run "firn raise %[1]s --above 500"…|`, name)
			p.expect(strings.ReplaceAll("SETNX k 500;SET k 500 NX EX 9;SET k 500;SETEX k 9 500;SETNX k 1;SETNX k x", "k", name),
				strings.Repeat(refusal, 4)+"-REFUSED space…|-REFUSED value is not an integer…")
			testkit.Check(t, firn.Raise(t.Context(), r.store, name, 500))
			p.expect(strings.ReplaceAll("EXISTS k;SETNX k 500;SET k 0;INCR k", "k", name), ":1|:0|-REFUSED space…|:501")
		}
	})
}

func TestPHP(t *testing.T) {
	php := find(t, "php-cli", "php")
	find(t, "php-redis", "/usr/share/doc/php-redis")
	withAndWithoutToken(t, func(t *testing.T, url string) {
		expectOutput(t, "", "ok\n", php, "testdata/client.php", url)
	})
}
