package httpapi

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func (r *rig) number(line string) int64 {
	r.Helper()
	n, err := strconv.ParseInt(r.ask(line).has(200).body, 10, 64)
	testkit.Check(r, err)
	return n
}

func TestLeafSnowflakesNeedASpace(t *testing.T) {
	r := newRig(t, setup{})
	r.ask("GET /api/snowflake/get/a").has(500, "--leaf-space", "repeat its IDs")
	r.ask("GET /v1/status").has(200, `"usage":[]`)
}

func TestLeafKeyWithADot(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("orders.v2", firn.CounterSpec{Start: 70})
	r.ask("GET /api/segment/get/orders.v2").has(500, `ask for \"orders\"`, "slash")
	r.ask("GET /api/segment/get/orders.v2.json").has(500, `ask for \"orders.v2\"`)
	r.ask("GET /api/segment/get/orders.v2/").is("70")
	r.ask("GET /api/segment/get/orders").is("1")
}

func TestLeaf(t *testing.T) {
	r := newRig(t, setup{opts: Options{LeafSpace: "snowflake"}})
	r.ask("GET /api/segment/get/orders", acceptJSON).is("1")
	r.ask("POST /api/segment/get/orders?n=5&%zz {}", "Content-Type: application/json").is("2")
	r.ask("PUT /api/segment/get/orders/").is("3")
	r.ask("GET /api/segment/get/missing").has(500, `"error":"Internal Server Error"`, `"path":"/api/segment/get/missing"`, "firn create missing")
	var last int64
	for _, key := range []string{"a", "orders", "js53", "%E8%AE%A2%E5%8D%95", "a"} {
		id := r.number("GET /api/snowflake/get/" + key)
		if id <= last {
			t.Errorf("key %s gave %d after %d", key, id, last)
		}
		last = id
	}
	r.ask("GET /v1/status").has(200, `"name":"snowflake","kind":"snowflake","open":1,"issued":"5"`)
}

func TestTinyID(t *testing.T) {
	r := newRig(t, setup{tokens: true})
	const at, orders = " /tinyid/id/", "bizType=orders&token=" + ordersToken
	r.ask("GET" + at + "nextId?" + orders).is(`{"data":[1],"code":200,"message":""}`)
	r.ask("POST" + at + "nextId batchSize=2&" + orders).is(`{"data":[2,3],"code":200,"message":""}`)
	r.ask("POST" + at + "nextIdSimple?batchSize=2&other=1 batchSize=9&" + orders).is("4,5")
	r.ask("GET"+at+"nextIdSimple?bizType=orders&batchSize=", bearer(ordersToken)).is("6")
	r.ask("GET"+at+"nextIdSimple?"+orders, basic("proxy:its own password")).is("7")
	r.ask("GET" + at + "nextId?batchSize=0&" + orders).is(`{"data":[],"code":200,"message":""}`)
	r.ask("GET" + at + "nextIdSimple?batchSize=-1&" + orders).is("")
	r.ask("GET"+at+"nextId?batchSize=x&"+orders).has(400, `"error":"Bad Request"`)
	r.ask("POST" + at + "nextSegmentIdSimple?" + orders).is("7,20007,100007,1,0")
	if n := strings.Count(r.ask("GET"+at+"nextIdSimple?batchSize=100001&"+orders).body, ",") + 1; n != 100_000 {
		t.Errorf("too large a batch has %d IDs", n)
	}
	r.counter("odd", firn.CounterSpec{Increment: 2})
	r.ask("GET"+at+"nextSegmentId?bizType=odd&token="+adminToken).
		has(200, `{"data":{"maxId":199999,"loadingId":40000,"currentId":0,"delta":2,"remainder":1},"code":200,"message":""}`)

	for _, route := range []string{"nextId", "nextSegmentId"} {
		for query, body := range map[string]string{
			"?bizType=orders":                      `{"data":null,"code":5,"message":"token is error"}`,
			"?bizType=odd&token=" + ordersToken:    `{"data":null,"code":5,"message":"token is error"}`,
			"?bizType=missing&token=" + adminToken: `{"data":null,"code":6,"message":"space \"missing\"`,
			"?token=" + adminToken:                 `{"data":null,"code":6,`,
		} {
			r.ask("GET"+at+route+query).has(200, body)
			simple := r.ask("GET" + at + route + "Simple" + query)
			if simple.is(""); simple.header.Get("Firn-Error") == "" {
				t.Errorf("%s gives no cause", simple.asked)
			}
		}
	}
}

func TestSegmentsThatCannotBe(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("shuffled", firn.CounterSpec{Shuffled: true})
	r.counter("wide", firn.CounterSpec{Increment: math.MaxInt32 + 1})
	r.counter("high", firn.CounterSpec{Start: math.MaxInt64, Max: math.MaxInt64})
	for space, cause := range map[string]string{"snowflake": "no unbroken blocks", "shuffled": "no unbroken blocks", "wide": "32 bits", "high": "overflow"} {
		r.ask("GET /tinyid/id/nextSegmentId?bizType="+space).has(200, `"code":6`, cause)
	}
}

// consume returns what TinyID's Java client issues from a segment, and whether it
// asked for the next in time. The client first lines its cursor up: one that has
// the remainder stays, and any other goes to one step before the next number that
// has. Then it steps and issues, until it is past the end.
func consume(s segment) (ids []int64, preloaded bool) {
	cursor := s.CurrentID
	if cursor%s.Delta != s.Remainder {
		for cursor%s.Delta != s.Remainder {
			cursor++
		}
		cursor -= s.Delta
	}
	for cursor += s.Delta; cursor <= s.MaxID; cursor += s.Delta {
		ids, preloaded = append(ids, cursor), preloaded || cursor >= s.LoadingID
	}
	return ids, preloaded
}

// fetchSegment does as the Java client does: it posts no body, and takes an empty reply for a failure.
func (r *rig) fetchSegment(bizType string) (s segment, ok bool) {
	r.Helper()
	body := r.ask("POST /tinyid/id/nextSegmentIdSimple?token=any&bizType="+bizType, "Content-Type: application/x-www-form-urlencoded").has(200).body
	if body == "" {
		return s, false
	}
	_, err := fmt.Sscanf(body, "%d,%d,%d,%d,%d", &s.CurrentID, &s.LoadingID, &s.MaxID, &s.Delta, &s.Remainder)
	testkit.Check(r, err)
	return s, true
}

func TestASegmentIsExactlyItsBlock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		block := firn.Block{First: firn.ID(1 + random.Int64N(1<<random.IntN(62))), Increment: 1 + random.Int64N(40), Count: 1 + random.Int64N(30)}
		s := segmentOf(block)
		ids, preloaded := consume(s)
		if int64(len(ids)) != block.Count || ids[0] != int64(block.First) || ids[len(ids)-1] != int64(block.Last()) || !preloaded || s.CurrentID < 0 {
			t.Fatalf("%+v as %+v gives %v", block, s, ids)
		}
	}
}

func TestSegmentsAndSingleIDsNeverRepeat(t *testing.T) {
	r := newRig(t, setup{})
	for i, spec := range []firn.CounterSpec{
		{Start: 1, Increment: 1, Max: 30_000},
		{Start: 2, Increment: 2, Max: 60_001},
		{Start: 3, Increment: 10, Max: 300_000, Ordered: true},
		{Start: 1_000_003, Increment: 7, Max: 1_210_000},
	} {
		name, seen := fmt.Sprint("c", i), map[int64]bool{}
		r.counter(name, spec)
		testkit.Check(r, firn.Raise(t.Context(), r.store, name, spec.Max-firn.ID(1000*spec.Increment)))
		for {
			s, ok := r.fetchSegment(name)
			if !ok {
				break
			}
			ids, _ := consume(s)
			if id, err := strconv.ParseInt(r.ask("GET /tinyid/id/nextIdSimple?bizType="+name).body, 10, 64); err == nil {
				ids = append(ids, id)
			}
			for _, id := range ids {
				if seen[id] || id > int64(spec.Max) || (id-int64(spec.Start))%spec.Increment != 0 {
					t.Fatalf("%v: %d from %+v is a repeat, or not the counter's", spec, id, s)
				}
				seen[id] = true
			}
		}
		if len(seen) != 1000 {
			t.Errorf("%v: the last 1000 numbers came out as %d", spec, len(seen))
		}
	}
}
