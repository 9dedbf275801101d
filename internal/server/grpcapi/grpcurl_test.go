package grpcapi

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// grpcurl runs the program, and checks that its output has each of the wanted texts.
func (r *rig) grpcurl(args []string, want ...string) {
	r.Helper()
	if _, err := exec.LookPath("grpcurl"); err != nil {
		testserver.Require(r, fmt.Errorf("grpcurl %w: install it as .ci/run does, and put it on the PATH", testserver.ErrMissing))
	}
	out, _ := exec.CommandContext(r.Context(), "grpcurl", args...).CombinedOutput()
	for _, text := range want {
		if !strings.Contains(string(out), text) {
			r.Errorf("grpcurl %q printed no %q:\n%s", args, text, out)
		}
	}
}

func TestGrpcurl(t *testing.T) {
	r := start(t, setup{})
	r.counter("big", firn.CounterSpec{Start: 1<<53 + 1, Max: 1 << 62})
	call := func(method, request string) []string {
		return []string{"-plaintext", "-d", request, r.addr, "firn.v1.IdService/" + method}
	}
	r.grpcurl([]string{"-plaintext", r.addr, "list"}, "firn.v1.IdService", "grpc.health.v1.Health")
	r.grpcurl([]string{"-plaintext", r.addr, "firn.v1.IdService/Next"}, `"ids"`)
	r.grpcurl(call("Next", `{"space":"big","count":2}`), `"9007199254740993"`, `"9007199254740994"`)
	r.grpcurl(call("Next", `{"space":"big","count":100000}`), `"9007199254840994"`)
	r.grpcurl(call("Reserve", `{"space":"big","count":10}`), `"first": "90071992`, `"count": 10`)
	r.grpcurl(call("Decode", `{"id":"175928847299117063","layout":"discord"}`), `"time": "2016-04-30T11:18:25.796Z"`)
	r.grpcurl(call("Next", `{"space":"typo"}`), "Code: NotFound", "firn create typo")
}

func TestGrpcurlWithTLSAndToken(t *testing.T) {
	config, certificate := loopbackTLS()
	r := start(t, setup{Config: service.Config{Tokens: tokens(t)}, Options: Options{TLS: config}})
	ca := filepath.Join(t.TempDir(), "ca.pem")
	testkit.Check(r, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), 0o600))
	r.grpcurl([]string{"-cacert", ca, r.addr, "grpc.health.v1.Health/Check"}, `"SERVING"`)
	r.grpcurl([]string{"-cacert", ca, r.addr, "firn.v1.IdService/Next"}, "Code: Unauthenticated")
	r.grpcurl([]string{"-cacert", ca, "-H", "authorization: Bearer " + allToken, r.addr, "firn.v1.IdService/Next"}, `"ids"`)
}
