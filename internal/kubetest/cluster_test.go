//go:build linux

package kubetest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// A cluster is an API server with no nodes, whose default namespace is restricted.
type cluster struct {
	*testing.T
	dir, bin string
}

func startCluster(t *testing.T) cluster {
	testkit.Slow(t, "it starts an API server")
	c := cluster{t, t.TempDir(), filepath.Join(os.Getenv("FIRN_TEST_KUBERNETES"), "bin")}
	program := filepath.Join(c.bin, "kube-apiserver")
	if _, err := os.Stat(program); err != nil {
		testserver.Require(t, fmt.Errorf("kube-apiserver %w: run micromamba create -p DIR -c conda-forge kubernetes-server kubernetes-client, and set FIRN_TEST_KUBERNETES=DIR",
			testserver.ErrMissing))
	}
	etcd, addr := testserver.For(t, testserver.Etcd), testserver.FreeAddr()
	host, port, _ := net.SplitHostPort(addr)
	c.must(fmt.Sprintf(`openssl genrsa -out accounts.key 2048
		echo %[1]s,admin,admin,system:masters >tokens.csv
		kubectl config set-cluster test --server=https://%[2]s --certificate-authority=certs/apiserver.crt
		kubectl config set-credentials admin --token=%[1]s
		kubectl config set-context test --cluster=test --user=admin
		kubectl config use-context test`, rand.Text(), addr))
	server := exec.Command(program, "--etcd-servers=http://"+etcd.Addr, "--bind-address="+host, "--advertise-address="+host, "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.0.1.0/24", "--cert-dir=certs", "--token-auth-file=tokens.csv",
		"--service-account-issuer=test", "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key")
	server.Dir = c.dir
	start(t, server)
	// It takes 8 s on an idle machine, and far longer beside other packages' tests.
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Second) {
		_, err := c.sh("kubectl get --raw /readyz; kubectl get namespace default")
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	c.must(`kubectl label namespace default pod-security.kubernetes.io/{enforce,warn}=restricted
		kubectl create serviceaccount default`)
	return c
}

// start runs a server until the test ends, and shows its log after a failure.
func start(t *testing.T, cmd *exec.Cmd) {
	var log strings.Builder
	cmd.Stderr, cmd.SysProcAttr = &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	testkit.Check(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // it may have ended
		if t.Failed() {
			t.Logf("%s:\n%s", cmd, log.String()[max(log.Len()-1500, 0):])
		}
	})
}

// sh runs a script in the cluster's directory, where kubectl knows no other cluster.
func (c cluster) sh(script string) (string, error) {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = c.dir
	cmd.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + filepath.Join(c.dir, "kubeconfig"), "PATH=" + c.bin + ":" + os.Getenv("PATH")}
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, exit.Stderr)
	}
	return string(out), err
}

func (c cluster) must(script string) string {
	c.Helper()
	out, err := c.sh(script)
	testkit.Check(c.T, err)
	return out
}

// get reads a part of an object.
func get[T any](c cluster, object, path string) (part T) {
	c.Helper()
	testkit.Check(c.T, json.Unmarshal([]byte(c.must("kubectl get "+object+" -o jsonpath='{"+path+"}'")), &part))
	return part
}
