package respapi

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

const helloReply = "$6|server|$4|firn|$7|version|$5|7.0.0|$5|proto|:%d|$2|id|:1|$4|mode|$10|standalone|$4|role|$6|master|$7|modules|*0"

// conversations are commands to a new server, and its replies.
func conversations() map[string][2]string {
	const round, badCount = `-REFUSED space "%s" has IDs above 9007199254740944, which JavaScript clients round in an integer reply: use NEXT …`, "-REFUSED value is not an integer…"
	return map[string][2]string{
		"next":     {"NEXT orders;next orders 1;NeXt orders 2;NEXT orders;NEXT orders", "$1|1|*1|$1|2|*2|$1|3|$1|4|$1|5|$1|6"},
		"incr":     {"INCR orders;INCRBY orders 1;INCRBY orders 500;incr orders;NEXT orders;INCRBY ordered 3", ":1|:2|:502|:503|$3|504|:3"},
		"families": {"INCR day:1;INCR day:2;INCRBY day:1 9;INCR day:*", ":1|:1|:10|-REFUSED …"},
		"blocks only in steps of 1": {
			"INCR odd;INCRBY odd 2;INCRBY odd 01;INCRBY shuffled 2;INCRBY js53 2;NEXT odd 2",
			`:1|-REFUSED space "odd" does not count in steps of 1…|:3|-REFUSED space "shuffled" does not…|-REFUSED space "js53" does not…|*2|$1|5|$1|7`,
		},
		"bad counts use nothing": {
			"INCRBY orders 0;INCRBY orders -1;INCRBY orders 1.5;INCRBY orders 1000000001;NEXT orders 100001;NEXT orders 99999999999999999999;INCR orders",
			strings.Repeat(badCount+"|", 6) + ":1",
		},
		"running out":   {"INCRBY five 6;" + strings.Repeat("INCR five;", 7), "-REFUSED …|:1|:2|:3|:4|:5|-REFUSED …|-REFUSED …"},
		"unknown space": {"INCR nope;INCR nope;NEXT a/b;INCR orders", `-REFUSED space "nope"…|-REFUSED space "nope"…|-REFUSED space "a/b"…|:1`},
		"large integers": {
			"INCR huge;INCRBY huge 2;NEXT huge;INCR snowflake;INCR wide",
			fmt.Sprintf(round+"|"+round+"|$16|9007199254740993|"+round+"|"+round, "huge", "huge", "snowflake", "wide"),
		},
		"get":   {"GET orders;GET day:1;GET nope;GET __Booksleeve_TieBreak;INCR orders;INCR day:1", `-REFUSED space "orders" has no current…|-REFUSED …|$-1|$-1|:1|:1`},
		"resp3": {"HELLO 3 SETNAME me;GET nope;CONFIG GET x;CLIENT GETNAME;HELLO 2;GET nope", fmt.Sprintf("%%7|"+helloReply+"|_|%%0|$2|me|*14|"+helloReply+"|$-1", 3, 2)},
		"bad hello": {
			"HELLO 4;HELLO 3 AUTH x;HELLO 3 SETNAME \x01;GET nope",
			"-NOPROTO …|-REFUSED syntax error…|-REFUSED a client's name…|$-1",
		},
		"connecting": {
			"PING;PING x;ECHO \x00\xff;SELECT 0;SELECT 1;AUTH any;CLIENT SETINFO LIB-NAME x;CLIENT ID;CLIENT GETNAME;CLIENT TRACKING on;" +
				"CONFIG GET TIME* [;CONFIG SET a b;COMMAND COUNT;COMMAND DOCS;INFO persistence",
			"+PONG|$1|x|$2|\x00\xff|+OK|-REFUSED DB index is out of range…|+OK|+OK|:1|$-1|-ERR unknown subcommand…|" +
				"*2|$7|timeout|$1|0|-ERR unknown subcommand…|:32|*0|$26|# Persistence|loading:0|",
		},
		"others": {
			"DEL orders;FLUSHALL;INCR;INCRBY orders;INCR orders 1",
			"-REFUSED unknown command 'DEL': a counter never goes back…|-REFUSED unknown command 'FLUSHALL'…|-REFUSED wrong number…|-REFUSED wrong number…|-REFUSED wrong number…",
		},
		"text in errors stays on its line": {
			"a\r\n:1\x1b;INCR a\r\n:1;CLIENT \r\n:1;INCRBY orders \r\n:1",
			"-REFUSED unknown command 'a  :1 '…|-REFUSED …|-ERR …|-REFUSED …",
		},
		"expiry": {
			"MULTI;SETNX day:1 0;INCR day:1;EXPIRE day:1 0;PEXPIREAT day:1 1 NX;TTL day:1;EXEC;INCR day:1;EXPIRE day:1 x;EXPIRE day:1 9 x",
			"+OK|" + strings.Repeat("+QUEUED|", 5) + "*5|:0|:1|:0|:0|:-1|:2|-REFUSED value is not…|-REFUSED syntax error…",
		},
		"set if absent": {
			"EXISTS day:1 orders js53;SET day:1 0 NX PX 9;EXISTS day:1;SETNX js53 9;SETNX shuffled 999;SETNX lock 1;SET day:2 0 GET;SET day:2 0 EX;PSETEX day:2 9 0;INCR day:2",
			`:2|$-1|:1|:0|:0|-REFUSED space "lock"…|-REFUSED syntax error…|-REFUSED syntax error…|+OK|:1`,
		},
		"java's keys": {"INCR " + javaStream + "t;SETNX " + javaStream + "t 0", "-REFUSED the key is a serialised Java…|-REFUSED the key is a serialised Java…"},
		"probes":      {"CLUSTER NODES;SENTINEL masters", "-ERR unknown command…|-ERR unknown command…"},
		"quit":        {"INCR orders;QUIT;INCR orders", ":1|+OK"},
		"exec": {
			"MULTI;INCR orders;INCRBY orders 5;INCR nope;MULTI;NEXT orders 1;PING;EXEC;EXEC;MULTI;EXEC",
			"+OK|+QUEUED|+QUEUED|+QUEUED|-REFUSED MULTI calls…|+QUEUED|+QUEUED|*5|:1|:6|-REFUSED space…|*1|$1|7|+PONG|-REFUSED EXEC without MULTI|+OK|*0",
		},
		"discard": {"MULTI;INCR orders;DISCARD;DISCARD;INCR orders", "+OK|+QUEUED|+OK|-REFUSED DISCARD without MULTI|:1"},
		"execabort": {
			"MULTI;INCR orders;DEL orders;INCR orders;EXEC;MULTI;INCR;EXEC;MULTI;AUTH x;EXEC;INCR orders",
			"+OK|+QUEUED|-REFUSED unknown…|+QUEUED|-EXECABORT …|+OK|-REFUSED wrong…|-EXECABORT …|+OK|-REFUSED AUTH cannot…|-EXECABORT …|:1",
		},
	}
}

// open runs a test against a server with the default settings.
func open(t *testing.T, test func(*rig)) { inBubble(t, service.Config{}, Options{}, test) }

func TestConversations(t *testing.T) {
	for name, c := range conversations() {
		t.Run(name, func(t *testing.T) {
			open(t, func(r *rig) { r.dial().expect(c[0], c[1]) })
		})
	}
}

func TestIncrGivesDistinctIDsOfAnySmallSpace(t *testing.T) {
	open(t, func(r *rig) {
		for _, space := range []string{"shuffled", "js53"} {
			p, seen := r.dial(), map[int64]bool{}
			p.send(encode(strings.Repeat("INCR "+space+";INCRBY "+space+" 1;", 20)))
			for line := range strings.FieldsSeq(p.receive()) {
				seen[testkit.Must(strconv.ParseInt(strings.TrimPrefix(line, ":"), 10, 64))] = true
			}
			if len(seen) != 40 {
				r.Errorf("%s gave %d distinct IDs of 40", space, len(seen))
			}
		}
	})
}

func TestLargeIntegers(t *testing.T) {
	open(t, func(r *rig) {
		p := r.dial()
		p.expect("INCRBY edge 3", "-REFUSED …")
		p.expect("INCR edge;INCR edge;INCR edge", ":9007199254740943|:9007199254740944|-REFUSED …")
		r.dial().expect("INCR edge;INCRBY edge 5;NEXT edge", "-REFUSED …|-REFUSED …|$16|9007199254740946")
		p.expect("INCR snowflake;INCR wide", "-REFUSED …|-REFUSED …")
		for _, usage := range r.server.service.Usage(testkit.Must(r.server.service.Authenticate(""))) {
			if usage.Space != "edge" && usage.Issued > 0 {
				r.Errorf("a refusal used up an ID of %s", usage.Space)
			}
		}
	})
	inBubble(t, service.Config{}, Options{AllowLargeIntegers: true}, func(r *rig) {
		r.dial().expect("INCR huge;INCRBY huge 2;INCR snowflake", ":9007199254740993|:9007199254740995|:…")
	})
}

func TestLargestBatch(t *testing.T) {
	open(t, func(r *rig) {
		want := []byte("*100000\r\n")
		for i := range service.MaxBatch {
			want = fmt.Appendf(want, "$%d\r\n%d\r\n", len(strconv.Itoa(i+1)), i+1)
		}
		p := r.dial()
		if p.send("NEXT orders 100000\n"); p.receive() != string(want) {
			r.Error("the batch is not 1 to 100000")
		}
	})
}

func TestAdjacentCommandsShareAWrite(t *testing.T) {
	open(t, func(r *rig) {
		p := r.dial()
		p.expect("INCR ordered", ":1")
		before, many := r.store.Writes.Load(), strings.Repeat("INCR ordered;INCRBY ordered 1;", 10)
		p.send(encode(many + "MULTI;" + many + "EXEC"))
		if got := p.receive(); !strings.HasSuffix(got, ":40\r\n:41\r\n") || r.store.Writes.Load() != before+2 {
			r.Errorf("%d writes for %q, want 2", r.store.Writes.Load()-before, got)
		}
	})
}

func TestAnOutageFailsASeriesAfterOneWait(t *testing.T) {
	open(t, func(r *rig) {
		p := r.dial()
		p.expect("INCR ordered", ":1")
		r.failWrites()
		p.send(encode("INCR ordered;INCR ordered;INCR ordered"))
		time.Sleep(service.MaxWait)
		p.expectReplies("-TRYAGAIN …|-TRYAGAIN …|-TRYAGAIN …")
		r.store.Before(testkit.None, nil)
		p.send(encode("INCR ordered"))
		time.Sleep(2 * time.Second)
		p.expectReplies(":2")
	})
}

func TestTokens(t *testing.T) {
	inBubble(t, withTokens(), Options{}, func(r *rig) {
		p := r.dial()
		p.expect("INCR orders;NEXT orders 2;GET orders;INFO;PING;MULTI;HELLO 3", strings.Repeat("-NOAUTH …|", 6)+"-NOAUTH …")
		p.expect("AUTH bad;HELLO 3 AUTH default bad;INCR orders", "-WRONGPASS the token is not one of this server's|-WRONGPASS …|-NOAUTH …")
		p.expect("HELLO 3 AUTH default "+token+";INCR odd", "%7|"+fmt.Sprintf(helloReply, 3)+"|:1")
		p.expect("INCR odd;AUTH someone "+orderToken+";INCR odd;GET odd;INCR orders", ":3|+OK|-NOPERM …|-NOPERM …|:1")
		p.expect("EXISTS orders odd;TTL nope;EXPIRE odd 9;SETNX day:1 0", "-NOPERM …|-NOPERM …|-NOPERM …|-NOPERM …")
		p.expect("MULTI;INCR odd;EXEC;AUTH bad;INCR orders", "+OK|+QUEUED|*1|-NOPERM …|-WRONGPASS …|:2")
	})
}
