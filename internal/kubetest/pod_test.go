//go:build linux

package kubetest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

type podSpec struct {
	InitContainers, Containers []container
	Volumes                    []struct {
		Name   string
		Secret struct {
			SecretName string
			Items      []struct{ Key, Path string }
		}
	}
}

type container struct {
	Name string
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   struct{ SecretKeyRef struct{ Name, Key string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                                []struct{ Name, MountPath string }
	StartupProbe, LivenessProbe, ReadinessProbe *probe
}

type probe struct {
	HTTPGet struct{ Scheme, Port, Path string }
	Exec    struct{ Command []string }
}

// A pod does a kubelet's work for a Deployment's firn container, with a plain
// process. Its volumes are directories, and its ports are on loopback.
type pod struct {
	container
	firn    string
	root    string            // what the volumes are under
	addrs   map[string]string // by the ports' names
	env     []string
	process *exec.Cmd
}

// startPod takes the address behind each "service:port" that the container may call.
func startPod(c cluster, firn, deployment string, services map[string]string) *pod {
	spec := get[podSpec](c, "deployment/"+deployment, ".spec.template.spec")
	all := slices.Concat(spec.InitContainers, spec.Containers)
	p := &pod{firn: firn, root: testkit.Must(os.MkdirTemp("", "firn-pod")), addrs: map[string]string{}, env: []string{"FIRN_CONTAINER=true"}}
	c.Cleanup(func() { os.RemoveAll(p.root) })
	p.container = all[slices.IndexFunc(all, func(c container) bool { return c.Name == "firn" })]
	secret := func(name string) map[string][]byte { return get[map[string][]byte](c, "secret/"+name, ".data") }

	var changes []string
	for _, mount := range p.VolumeMounts {
		dir := p.root + mount.MountPath
		changes = append(changes, mount.MountPath, dir)
		testkit.Check(c.T, os.MkdirAll(dir, 0o700))
		for _, v := range spec.Volumes {
			if v.Name != mount.Name || v.Secret.SecretName == "" {
				continue
			}
			data := secret(v.Secret.SecretName)
			if items := v.Secret.Items; items != nil {
				chosen := map[string][]byte{}
				for _, item := range items {
					chosen[item.Path] = data[item.Key]
				}
				data = chosen
			}
			for name, content := range data {
				testkit.Check(c.T, os.WriteFile(filepath.Join(dir, name), content, 0o600))
			}
		}
	}
	for _, port := range p.Ports {
		p.addrs[port.Name] = testserver.FreeAddr()
		changes = append(changes, "=:"+strconv.Itoa(port.ContainerPort), "="+p.addrs[port.Name])
	}
	for name, addr := range services {
		changes = append(changes, "@"+name, "@"+addr)
	}
	for _, v := range p.Env {
		value := strings.NewReplacer(changes...).Replace(v.Value)
		if ref := v.ValueFrom.SecretKeyRef; ref.Name != "" {
			value = string(secret(ref.Name)[ref.Key])
		}
		p.env, changes = append(p.env, v.Name+"="+value), append(changes, "$("+v.Name+")", value)
	}
	for i, arg := range p.Args {
		p.Args[i] = strings.NewReplacer(changes...).Replace(arg)
	}
	for _, text := range slices.Concat(p.Args, p.env) {
		if regexp.MustCompile(`://|:\d+$`).MatchString(text) && !regexp.MustCompile(`[=@]127\.0\.0\.1:`).MatchString(text) {
			c.Fatalf("%s is neither a port of the container nor one of a Service", text)
		}
	}
	p.process = p.command(p.Args...)
	start(c.T, p.process)
	return p
}

// command is "kubectl exec -- firn ARGS".
func (p *pod) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.firn, args...)
	cmd.Env = p.env
	return cmd
}

// try runs a probe. One that is not there succeeds.
func (p *pod) try(ctx context.Context, client *http.Client, pr *probe) (err error) {
	switch {
	case pr == nil:
	case pr.Exec.Command == nil:
		_, err = fetch(ctx, client, strings.ToLower(pr.HTTPGet.Scheme)+"://"+p.addrs[pr.HTTPGet.Port]+pr.HTTPGet.Path)
	case pr.Exec.Command[0] == "/firn":
		_, err = output(p.command(pr.Exec.Command[1:]...))
	default:
		err = fmt.Errorf("the image has no %s", pr.Exec.Command[0])
	}
	return err
}

// healthy runs the probes that go on after the start.
func (p *pod) healthy(ctx context.Context, client *http.Client) error {
	return cmp.Or(p.try(ctx, client, p.LivenessProbe), p.try(ctx, client, p.ReadinessProbe))
}

func fetch(ctx context.Context, client *http.Client, url string) (string, error) {
	answer, err := client.Do(testkit.Must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil)))
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, answer.Status, body)
	}
	return strings.TrimSpace(string(body)), err
}
