//go:build linux

package kubetest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

func TestManifests(t *testing.T) {
	c := startCluster(t)
	testkit.Check(t, os.CopyFS(filepath.Join(c.dir, "deploy"), os.DirFS("../../deploy")))
	checkValid(c)
	followPage(c, testserver.For(t, testserver.Postgres).URL())
	checkPods(c)
}

// checkValid also shows that the API server would refuse a mistake of each kind.
func checkValid(c cluster) {
	const dryRun = "| kubectl apply -f - --dry-run=server --validate=strict --warnings-as-errors"
	c.must("kubectl kustomize deploy/kubernetes >all.yaml; cat all.yaml" + dryRun)
	for mistake, want := range map[string]string{
		"s/startupProbe/startProbe/":                "unknown field",
		"s/runAsNonRoot: true/runAsNonRoot: false/": "violate PodSecurity",
	} {
		if _, err := c.sh("sed '" + mistake + "' all.yaml" + dryRun); err == nil || !strings.Contains(err.Error(), want) {
			c.Errorf("after %s, error = %v", mistake, err)
		}
	}
}

// followPage runs the page's commands, for a store and servers on loopback.
func followPage(c cluster, store string) {
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(testkit.Must(os.ReadFile("../../docs/kubernetes.md")), -1) {
		script.Write(block[1])
	}
	c.must(strings.NewReplacer("postgres://firn:PASSWORD@db/ids", store, "DNS:firn", "IP:127.0.0.1").Replace(script.String()))
}

func checkPods(c cluster) {
	t, ctx, program := c.T, c.Context(), filepath.Join(c.dir, "firn")
	testkit.Must(output(exec.Command("go", "build", "-o", program, "github.com/firnid/firn/cmd/firn")))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(testkit.Must(os.ReadFile(filepath.Join(c.dir, "tls.crt"))))
	kubelet := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}

	central := startPod(c, program, "firn", nil)
	testkit.Eventually(t, func() error { return central.try(ctx, kubelet, central.StartupProbe) })
	testkit.Eventually(t, func() error { return central.healthy(ctx, kubelet) })
	testkit.Must(output(central.command("create", "orders", "--layout", "snowflake")))

	services := map[string]string{}
	for _, port := range get[[]struct {
		Port       int
		TargetPort string
	}](c, "service/firn", ".spec.ports") {
		if services[fmt.Sprint("firn:", port.Port)] = central.addrs[port.TargetPort]; central.addrs[port.TargetPort] == "" {
			t.Fatalf("the container has no port %s", port.TargetPort)
		}
	}
	sidecar := startPod(c, program, "shop", services)
	testkit.Eventually(t, func() error { return sidecar.try(ctx, kubelet, sidecar.StartupProbe) })
	shop := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", sidecar.root+"/run/firn/http.sock")
	}}}
	var last firn.ID
	draw := func() error {
		text, err := fetch(ctx, shop, "http://localhost/v1/next/orders")
		if err != nil {
			return err
		}
		id := firn.MustParseID(text)
		if id <= last {
			t.Errorf("the sidecar gave %d after %d", id, last)
		}
		last = id
		return nil
	}
	testkit.Eventually(t, draw)

	testkit.Check(t, central.process.Process.Signal(syscall.SIGTERM))
	testkit.Until(t, "a draining server is not ready", func() bool { return central.try(ctx, kubelet, central.ReadinessProbe) != nil })
	testkit.Check(t, central.try(ctx, kubelet, central.LivenessProbe))
	testkit.Check(t, central.process.Wait())

	testkit.Check(t, draw())
	testkit.Check(t, sidecar.healthy(ctx, kubelet))
	if sidecar.try(ctx, kubelet, sidecar.StartupProbe) == nil {
		t.Error("the shop would start with no central server")
	}
}
