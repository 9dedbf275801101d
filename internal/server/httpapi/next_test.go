package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

const acceptJSON = "Accept: application/json"

func TestNext(t *testing.T) {
	r := newRig(t, setup{})
	r.ask("GET /v1/next/orders").is("1\n")
	r.ask("POST /v1/next/orders?n=2").is("2\n3\n")
	r.ask("POST /v1/next/orders n=2").is("4\n5\n")
	r.ask("GET /v1/next/orders?n=2", acceptJSON).is(`{"ids":[6,7]}` + "\n")
	r.ask("GET /v1/next/orders?format=hex", acceptJSON).is(`{"ids":["0000000000000008"]}` + "\n")
	r.ask("GET /v1/next/orders?format=base32").is("0000000000009\n")
	r.ask("GET /v1/next/orders?format=base62").is("0000000000A\n")

	r.ask("GET /v1/next/later").has(404, `"code":"not_found"`, "firn create later")
	r.counter("later", firn.CounterSpec{Max: 2})
	r.ask("GET /v1/next/later?n=3").has(409, `"code":"exhausted"`)
	r.ask("GET /v1/next/later?n=2").is("1\n2\n")
}

func TestJSONHasNumbersOnlyIfTheWholeSpaceFits(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("fits", firn.CounterSpec{Max: firn.MaxID53})
	r.counter("outgrows", firn.CounterSpec{Max: firn.MaxID53 + 1})
	for space, numbers := range map[string]bool{"fits": true, "js53": true, "outgrows": false, "snowflake": false} {
		id := parse[struct{ IDs []json.RawMessage }](r.ask("GET /v1/next/"+space, acceptJSON)).IDs[0]
		if (id[0] != '"') != numbers {
			t.Errorf("%s gives %s", space, id)
		}
	}
}

func TestAccept(t *testing.T) {
	r := newRig(t, setup{})
	for accept, want := range map[string]string{
		"*/*":                               textType,
		"application/json, text/plain, */*": jsonType, // axios, which would round a bare number
		"text/plain, application/json, application/*+json, */*":  textType, // Spring, for a String
		"text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2":   textType, // HttpURLConnection
		"text/plain;q=0.5, Application/JSON;charset=utf-8;q=0.9": jsonType,
		"application/json;q=0":                                   textType,
		";;,=":                                                   textType,
	} {
		if got := r.ask("GET /v1/next/orders", "Accept: "+accept).has(200).header.Get("Content-Type"); got != want {
			t.Errorf("%q gets %s", accept, got)
		}
	}
}

func TestBatchesAreWhole(t *testing.T) {
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{tls: secure})
			var last firn.ID
			for _, n := range []int{1, 102, 103, 1023, 1024, 1025, 2048, 2049, 100_000} {
				path := fmt.Sprint("GET /v1/next/snowflake?n=", n)
				var ids []firn.ID
				for line := range strings.Lines(r.ask(path).body) {
					ids = append(ids, firn.MustParseID(strings.TrimSuffix(line, "\n")))
				}
				if ids = append(ids, parse[struct{ IDs []firn.ID }](r.ask(path, acceptJSON)).IDs...); len(ids) != 2*n {
					t.Fatalf("got %d IDs from two batches of %d", len(ids), n)
				}
				for _, id := range ids {
					if id <= last {
						t.Fatalf("%d follows %d", id, last)
					}
					last = id
				}
			}
		})
	}
}

func TestABatchOfOnePieceTakesOneWrite(t *testing.T) {
	r := newRig(t, setup{})
	for _, n := range []string{"1", "100", "200", "1000"} {
		before := r.writes.Load()
		if r.ask("GET /v1/next/snowflake?n=" + n).has(200); r.writes.Load() != before+1 {
			t.Errorf("%s IDs took %d writes", n, r.writes.Load()-before)
		}
	}
}

func TestBadRequestsDrawNothing(t *testing.T) {
	r := newRig(t, setup{})
	for _, query := range []string{
		"n=0", "n=-1", "n=100001", "n=1.5", "n=1e3", "n=", "n=x", "n=99999999999999999999", "n=1&n=2", "count=5", "n=%zz", "n=1;x", "format=octal",
	} {
		r.ask("GET /v1/next/orders?"+query).has(400, `"code":"invalid"`)
	}
	r.ask("GET /v1/next/orders?format=json").has(400, "Accept: application/json")
	r.ask("POST /v1/next/orders?n=1 n=2").has(400, "exactly one")
	r.ask(`POST /v1/next/orders {"n":5}`, "Content-Type: application/json").has(415, "query")
	r.ask("GET /v1/next/orders n=5").has(400, "query")
	r.ask("POST /v1/next/orders n="+strings.Repeat("0", maxBody)).has(413, "16384 bytes")
	r.ask("GET /v1/next/%3Cb%3E%0A").has(400, `\u003cb\u003e`)
	r.ask("GET /v1/next/").has(404, "/v1/next/snowflake")
	if allow := r.ask("DELETE /v1/next/orders").has(405, `"status":405`).header.Get("Allow"); allow != "GET, HEAD, POST" {
		t.Errorf("Allow is %q", allow)
	}
	r.ask("GET /v1/next/orders").is("1\n")
}

func TestHeadReservesNothing(t *testing.T) {
	r := newRig(t, setup{})
	r.ask("HEAD /v1/next/orders?n=5").is("")
	r.ask("HEAD /v1/next/missing").has(404)
	for _, method := range []string{http.MethodHead, http.MethodOptions} {
		r.ask(method + " /api/segment/get/orders").is("")
		r.ask(method + " /tinyid/id/nextId?bizType=orders").is("")
		r.ask(method + " /tinyid/id/nextSegmentIdSimple?bizType=orders").is("")
	}
	r.ask("GET /v1/status/orders").has(200, `"taken":"0"`)
}

func TestUUIDs(t *testing.T) {
	r := newRig(t, setup{})
	for query, version := range map[string]uuid.Version{"": 7, "&version=7": 7, "&version=4": 4} {
		path := "GET /v1/uuid?n=2000" + query
		seen := map[uuid.UUID]bool{}
		for _, text := range append(strings.Fields(r.ask(path).body), parse[struct{ IDs []string }](r.ask(path, acceptJSON)).IDs...) {
			if id := uuid.MustParse(text); id.Version() == version {
				seen[id] = true
			}
		}
		if len(seen) != 4000 {
			t.Errorf("%s twice gave %d distinct UUIDs of version %d", path, len(seen), version)
		}
	}
	r.ask("GET /v1/uuid?version=1").has(400, "7 or 4")
	r.ask("GET /v1/uuid?n=100001").has(400, "100000")
}

func TestDecode(t *testing.T) {
	r := newRig(t, setup{})
	testkit.Check(r, firn.CreateSnowflake(t.Context(), r.store, "chat", firn.SnowflakeSpec{Layout: firn.MustParseLayout("discord")}))
	for _, path := range []string{
		"175928847299117063?layout=discord", "175928847299117063?space=discord", "%22175928847299117063%22,?space=chat", "0271065ac1020007?space=chat&format=hex",
	} {
		r.ask("GET /v1/decode/" + path).is(`{"id":"175928847299117063","time":"2016-04-30T11:18:25.796Z","fields":{"worker":1,"process":0,"sequence":7},` +
			`"kind":"integer","layout":"discord","bits":[{"name":"time","width":41,"value":"41944705796"},{"name":"worker","width":5,"value":"1"},` +
			`{"name":"process","width":5,"value":"0"},{"name":"sequence","width":12,"value":"7"}]}` + "\n")
	}
	r.ask("GET /v1/decode/017F22E2-79B0-7CC3-98C4-DC0C0C07398F").has(200, `"time":"2022-02-22T19:22:22.000Z"`, `"kind":"uuidv7"`)
	r.ask("GET /v1/decode/9000000000000000000").has(200, `"warning":"layout snowflake gives`)
	r.ask("GET /v1/decode/1?layout=time=41,worker=2,sequence=10,epoch=2025-01-01").has(200, `"time":"2025-01-01T00:00:00.000Z"`)
	r.ask("GET /v1/decode/1.23457E+18").has(400, "rounded")
	r.ask("GET /v1/decode/1?space=orders").has(400, "is a counter")
	r.ask("GET /v1/decode/1?space=missing").has(404)
	r.ask("GET /v1/decode/1?layout=missing").has(400)
	r.ask("GET /v1/decode/1?layout=js53&space=chat").has(400, "give one")
}

func TestCurl(t *testing.T) {
	program, err := testserver.Find("curl", "curl")
	testserver.Require(t, err)
	for name, s := range map[string]setup{"open": {}, "TLS and tokens": {tls: true, tokens: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, s)
			curl := func(want, path string, args ...string) {
				t.Helper()
				if s.tls {
					args = append(args, "--insecure", "--user", ":"+ordersToken)
				}
				out, err := exec.Command(program, append([]string{"-q", "--silent", "--noproxy", "*", r.url + path}, args...)...).Output()
				if err != nil || string(out) != want {
					t.Errorf("curl %s %v: got %q, %v, want %q", path, args, out, err, want)
				}
			}
			curl("1\n", "/v1/next/orders")
			curl("2\n3\n", "/v1/next/orders?n=2", "-X", "POST")
			curl(`{"ids":[4,5]}`+"\n", "/v1/next/orders", "-d", "n=2", "-H", acceptJSON)
			curl("6", "/api/segment/get/orders", "--http1.0")
			curl("7,8", "/tinyid/id/nextIdSimple", "-F", "bizType=orders", "-F", "batchSize=2")
			curl("9\n", "/v1/next/orders", "-d", "n=1", "-H", "Expect: 100-continue", "-H", "Transfer-Encoding: chunked")
			curl("ok\n1.1", "/healthz", "-w", "%{http_version}")
		})
	}
}
