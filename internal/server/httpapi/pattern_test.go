package httpapi

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func TestDatedSerials(t *testing.T) {
	year := testkit.Year()
	r := newRig(t, setup{})
	r.counter("serial", firn.CounterSpec{Pattern: "SO{yyyy}-{n:6}", Zone: "UTC"})
	text := func(n int) string { return fmt.Sprintf("SO%d-%06d", year, n) }
	r.ask("GET /v1/next/serial").is(text(1) + "\n")

	const repeats = "its numbers repeat"
	r.ask("GET /v1/next/serial?format=hex").has(http.StatusBadRequest, "leave format out")
	r.ask("GET /api/segment/get/serial").has(http.StatusInternalServerError, repeats) // as every failure of Leaf
	r.ask("GET /tinyid/id/nextId?bizType=serial").has(http.StatusOK, `"code":6`, repeats)
	r.ask("GET /tinyid/id/nextSegmentId?bizType=serial").has(http.StatusOK, `"code":6`, repeats)
	r.ask("GET /tinyid/id/nextIdSimple?bizType=serial").is("")

	r.ask("GET /v1/next/serial?n=2&format=decimal", "Accept: application/json").is(fmt.Sprintf(`{"ids":[%q,%q]}`+"\n", text(2), text(3)))
	r.ask("GET /v1/decode/" + strings.ToLower(text(3)) + "?space=serial").is(fmt.Sprintf(
		`{"id":%q,"time":"%d-01-01T00:00:00.000Z","kind":"serial","pattern":"SO{yyyy}-{n:6}","period":"%[2]d","number":"3"}`+"\n", text(3), year))
	for _, path := range []string{"/v1/status", "/v1/status/serial"} {
		r.ask("GET "+path).has(http.StatusOK, `"pattern":"SO{yyyy}-{n:6}"`, `"zone":"UTC"`, fmt.Sprintf(`"period":"%d"`, year), fmt.Sprintf(`"restarts":"%d-01-01T00:00:00`, year+1))
	}
}

func TestLongAndUnevenTextsStateTheirLength(t *testing.T) {
	r := newRig(t, setup{})
	literal, member := strings.Repeat("单", 28), strings.Repeat("m", 126)
	r.counter("f:*", firn.CounterSpec{Pattern: literal + "{member}{n:18}"})
	r.counter("uneven", firn.CounterSpec{Pattern: "T{n}"})
	for space, format := range map[string]string{"f:" + member: literal + member + "%018d\n", "uneven": "T%d\n"} {
		var want []byte
		for n := range 100_000 {
			want = fmt.Appendf(want, format, n+1)
		}
		if got := r.ask("GET /v1/next/" + space + "?n=100000"); got.body != string(want) || got.header.Get("Content-Length") != strconv.Itoa(len(want)) {
			t.Errorf("%s: got %s bytes that start %.300q", space, got.header.Get("Content-Length"), got.body)
		}
	}
	r.ask("GET /api/segment/get/uneven").is("100001") // without a date, the bare number is unique too
}

func TestDecodingCodes(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("coupon:*", firn.CounterSpec{Pattern: "券/{member}#+{n:4}{check}"})
	code := strings.TrimSpace(r.ask("GET /v1/next/coupon:eu").body)
	escaped := url.PathEscape(code)
	for _, asked := range []string{escaped + "?space=coupon:eu", escaped + "?space=coupon:*", strings.ReplaceAll(escaped, "%2F", "/") + "?space=coupon:eu"} {
		r.ask("GET /v1/decode/" + asked).is(`{"id":"` + code + `","kind":"serial","pattern":"券/{member}#+{n:4}{check}","member":"eu","number":"1"}` + "\n")
	}
	r.ask("GET /v1/decode/"+strings.Replace(escaped, "0001", "0010", 1)+"?space=coupon:eu").has(http.StatusBadRequest, "mistyped", "check")
	r.ask("GET /v1/decode/"+escaped+"?space=coupon:us").has(http.StatusBadRequest, "its member is")
	r.ask("GET /v1/decode/"+escaped+"?space=coupon:eu&format=hex").has(http.StatusBadRequest, "leave format out")
	r.ask("GET /v1/decode/1?space=orders").has(http.StatusBadRequest, "is a counter")
}

func TestShardKeys(t *testing.T) {
	r := newRig(t, setup{})
	layout := firn.MustParseLayout("time=41,worker=8,sequence=8,user=6,key=user,epoch=2025-01-01")
	testkit.Check(r, firn.CreateSnowflake(t.Context(), r.store, "sharded", firn.SnowflakeSpec{Layout: layout}))
	for asked, cause := range map[string]string{
		"sharded": "needs a key from 0 to 63", "sharded?key=64": "does not fit", "sharded?key=-1&n=5000": "does not fit",
		"sharded?key=1.5": "whole number", "sharded?key=99999999999999999999": "whole number", "orders?key=0": "has no key field", "snowflake?key=1": "has no key field",
	} {
		r.ask("GET /v1/next/"+asked).has(http.StatusBadRequest, cause)
	}
	r.ask("GET /api/segment/get/sharded").has(http.StatusInternalServerError, "needs a key")
	for _, u := range r.svc.Usage(testkit.Must(r.svc.Authenticate(""))) {
		if u.Issued != 0 {
			t.Errorf("refusals used up %d IDs of %s", u.Issued, u.Space)
		}
	}
	var last int64
	for _, key := range []int64{63, 0, 5} {
		ids := strings.Fields(r.ask(fmt.Sprintf("POST /v1/next/sharded n=2000&key=%d", key)).has(http.StatusOK).body)
		if len(ids) != 2000 {
			t.Fatalf("got %d IDs", len(ids))
		}
		for _, text := range ids {
			id := testkit.Must(strconv.ParseInt(text, 10, 64))
			if id&63 != key || id <= last {
				t.Fatalf("key %d gave %d after %d", key, id, last)
			}
			last = id
		}
	}
}
