//go:build linux

package doctest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// redirect puts real ports in place of the documented ones that are its keys.
func redirect(text string, ports map[string]string) string {
	return regexp.MustCompile(`(127\.0\.0\.1:| :|-p )(\d+)\b`).ReplaceAllStringFunc(text, func(address string) string {
		cut := strings.LastIndexAny(address, ": ") + 1
		if port, ok := ports[address[cut:]]; ok {
			return strings.Replace(address[:cut], " :", " 127.0.0.1:", 1) + port
		}
		return address
	})
}

// checkAddresses returns an error if text may reach anything but the given ports of loopback.
func checkAddresses(text string, ports map[string]string) error {
	isOurs := func(address string) bool {
		port, local := strings.CutPrefix(address, "127.0.0.1:")
		return local && slices.Contains(slices.Collect(maps.Values(ports)), port)
	}
	// A socket in the page's own folder is its own server's.
	text = regexp.MustCompile(`\b(curl --unix-socket |redis-cli -s |grpcurl -plaintext unix:)\w+\.sock (http://firn/)?`).ReplaceAllString(text, "")
	addresses := slices.Concat(
		submatches(`\w://(?:[^\s/@]*@)?([^\s/?'"]*)`, text),
		submatches(`(?:^|[\s"'=])((?:[\w-]+\.[\w.-]+|localhost|\[[\w:]*\]):\d+)`, text),
		submatches(`--(?:http|redis|grpc)[ =](\S*:\d+)`, text))
	for _, port := range submatches(`redis-cli .*-p (\d+)`, text) {
		addresses = append(addresses, "127.0.0.1:"+port)
	}
	for _, address := range addresses {
		if !isOurs(address) {
			return fmt.Errorf("%s is not a server that this page started", address)
		}
	}
	if regexp.MustCompile(`redis-cli .*-h `).MatchString(text) ||
		len(addresses) < len(submatches(`\b(curl|grpcurl|wget|redis-cli) `, text)) {
		return fmt.Errorf("a client does not name a server that this page started")
	}
	return nil
}

func TestOnlyOurServersAreAddressed(t *testing.T) {
	ports := map[string]string{"7451": "40001", "7452": "40002"}
	for text, allowed := range map[string]bool{
		"curl 127.0.0.1:7451/v1/next/order:20270102": true,
		"redis-cli -p 7452 PING":                     true,
		"firn serve --http :7451":                    true,
		`new Redis("redis://u:p@127.0.0.1:7452")`:    true,
		"firn serve --http :8080":                    false,
		"curl 127.0.0.1:7453":                        false,
		"curl ids.example/v1/next":                   false,
		"curl https://ids.example:7451":              false,
		"redis-cli -s redis.sock PING":               true,
		"redis-cli -s /run/redis.sock PING":          false,
		"redis-cli PING":                             false,
		"redis-cli -p 6379 PING":                     false,
		"redis-cli -h cache.example -p 7452 PING":    false,
		"firn next --store mysql://u@db.example/ids": false,
		`redis.Options{Addr: "cache.example:7452"}`:  false,
	} {
		if err := checkAddresses(redirect(text, ports), ports); (err == nil) != allowed {
			t.Errorf("%s: %v", text, err)
		}
	}
}
