package httpapi

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func basic(userPassword string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(userPassword))
}

func TestTokens(t *testing.T) {
	r := newRig(t, setup{tokens: true, opts: Options{LeafSpace: "snowflake", Metrics: http.HandlerFunc(fakeMetrics)}})
	const wrong = "wrong-0123456789abcdef"
	for _, path := range []string{
		"/v1/next/orders", "/v1/uuid", "/v1/decode/1", "/v1/status", "/v1/status/orders", "/metrics", "/api/segment/get/orders", "/api/snowflake/get/x",
	} {
		if r.ask("GET "+path).has(401, "needs a token").header.Get("WWW-Authenticate") == "" {
			t.Errorf("%s makes no challenge", path)
		}
		for _, got := range []reply{r.ask("GET "+path, bearer(wrong)).has(401), r.ask("GET " + path + "?token=" + adminToken)} {
			if got.status == http.StatusOK || strings.Contains(got.body, "0123456789") {
				t.Errorf("%s: got %d %s", got.asked, got.status, got.body)
			}
		}
	}
	for i, header := range []string{bearer(ordersToken), "Authorization: bearer  " + adminToken, basic("me:" + ordersToken), basic(ordersToken + ":")} {
		r.ask("GET /v1/next/orders", header, "Host: ids.example").is(fmt.Sprintln(i + 1))
	}
	r.ask("GET /v1/next/snowflake", bearer(adminToken)).has(200)
	for _, path := range []string{"/v1/next/snowflake", "/v1/next/missing", "/v1/status/snowflake", "/v1/decode/1?space=missing", "/metrics", "/api/snowflake/get/orders"} {
		r.ask("GET "+path, bearer(ordersToken)).has(403)
	}
	if got := r.ask("GET /v1/status", bearer(ordersToken)).has(200, "orders"); strings.Contains(got.body, "snowflake") {
		t.Errorf("a limited token sees %s", got.body)
	}
	r.ask("GET /metrics", bearer(adminToken)).is("up 1\n")
	r.ask("GET /healthz").is("ok\n")
	r.ask("GET /readyz").is("ok\n")

	// A browser would add a remembered password for any page, but never a bearer token.
	r.ask("GET /v1/next/orders", basic(":"+adminToken), "Sec-Fetch-Site: cross-site").has(403)
	r.ask("GET /v1/next/orders", bearer(adminToken), "Origin: app://desktop").is("5\n")
}

func TestOpenServerRefusesOtherSites(t *testing.T) {
	r := newRig(t, setup{})
	for _, header := range []string{
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Sec-Purpose: prefetch",
		"Origin: http://other.example", "Origin: null", "Origin: http://127.0.0.1:1", "Referer: http://other.example/page",
		"Host: rebound.example", "Host: localhost.example", "Host: 127.0.0.1.example", "Host: 0.0.0.0:80", "Host: [::ffff:127.0.0.1]:80", "Host: [::]",
	} {
		for _, line := range []string{"GET /v1/next/orders", "POST /v1/next/orders", "GET /v1/status", "GET /metrics", "GET /api/segment/get/orders"} {
			r.ask(line, header).has(403)
		}
		r.ask("GET /tinyid/id/nextSegmentIdSimple?bizType=orders&token=any", header).is("")
		r.ask("GET /healthz", header).is("ok\n")
	}
	for i, header := range []string{
		"Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: none", "Sec-Fetch-Mode: cors", "Origin: " + r.url, "Referer: " + r.url + "/",
		"Host: localhost:1", "Host: LOCALHOST", "Host: [::1]:1", "Host: 127.0.0.2",
	} {
		r.ask("GET /v1/next/orders", header).is(fmt.Sprintln(i + 1))
	}
}
