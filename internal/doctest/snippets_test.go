//go:build linux

package doctest

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// packages returns what a Go block can use without importing it.
func packages() []string {
	const module = "github.com/firnid/firn"
	return []string{"context", "database/sql", "encoding/hex", "errors", "fmt", "math", "os", "testing", "time", "github.com/redis/go-redis/v9",
		"github.com/prometheus/client_golang/prometheus", module + "/firnprom", module + "/pattern", module + "/publicid",
		module, module + "/firntest", module + "/sqlitestore", module + "/sqlstore", module + "/redisstore", module + "/etcdstore", module + "/zkstore",
		module + "/storeurl", module + "/storeurl/postgresurl", module + "/storeurl/firnurl",
		"github.com/jackc/pgx/v5", "github.com/jackc/pgx/v5/pgxpool", "github.com/jackc/pgx/v5/stdlib"}
}

func mentions(code, pattern string) bool {
	code = regexp.MustCompile(`(?m)(^|\s)//.*|"[^"]*"`).ReplaceAllString(code, "")
	return regexp.MustCompile(`\b` + pattern).MatchString(code)
}

func testName(b block) string {
	return "Test_" + regexp.MustCompile(`\W`).ReplaceAllString(b.place, "_")
}

// compileSnippets returns a function that builds, once, a test program with a test for each Go block.
func compileSnippets(t *testing.T, pages []page) func() (string, error) {
	dir := t.TempDir()
	givens := submatches(`(?m)^func \(given\) (\w+)`, string(testkit.Must(os.ReadFile("testdata/snippets/given_test.go"))))
	checks := submatches(`(?m)^func \(checked\) (\w+)`, string(testkit.Must(os.ReadFile("testdata/snippets/checked_test.go"))))
	var tests, imports string
	for _, p := range pages {
		for _, b := range p.blocks {
			if b.language == "go" {
				tests += asTest(t, b, givens, checks)
			}
		}
	}
	for _, pkg := range packages() {
		if mentions(tests, path.Base(strings.NewReplacer("go-redis/v9", "redis", "pgx/v5", "pgx").Replace(pkg))+`\.`) {
			imports += fmt.Sprintf("import %q\n", pkg)
		}
	}
	source, overlay, program := filepath.Join(dir, "blocks.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "snippets")
	testkit.Check(t, os.WriteFile(source, []byte("package snippets\n"+imports+tests), 0o600))
	testkit.Check(t, os.WriteFile(overlay, testkit.Must(json.Marshal(map[string]map[string]string{
		"Replace": {testkit.Must(filepath.Abs("testdata/snippets/blocks_test.go")): source},
	})), 0o600))
	return sync.OnceValues(func() (string, error) {
		return program, run(exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-o", program, "./testdata/snippets"))
	})
}

// asTest wraps a block's statements in a test. After each assignment it passes the
// variables to use, which fails on an error. Strings with the Redis protocol's
// address get the real one.
func asTest(t *testing.T, b block, givens, checks []string) string {
	const head = "package p; func _() {\n"
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, b.place, head+b.text+"}", 0)
	testkit.Check(t, err)
	uses := make([]string, len(b.text)+1) // by offset
	ast.Inspect(file, func(node ast.Node) bool {
		if body, ok := node.(*ast.BlockStmt); ok {
			for _, statement := range body.List {
				uses[files.Position(statement.End()).Offset-len(head)] += useAfter(statement)
			}
		}
		return true
	})
	code := b.text
	for offset, use := range slices.Backward(uses) {
		code = code[:offset] + use + code[offset:]
	}
	code = strings.ReplaceAll(code, `"127.0.0.1:7452"`, `os.Getenv("REDIS_PROTOCOL")`)

	for _, name := range checks {
		if mentions(code, name+` :=`) {
			code += fmt.Sprintf("checked{}.%s(t, %[1]s)\n", name)
		}
	}

	var declarations string
	for _, name := range givens {
		if mentions(code, name+`\b`) {
			declarations += fmt.Sprintf("%s := given{}.%[1]s(t); _ = %[1]s\n", name)
		}
	}
	return fmt.Sprintf("func %s(t *testing.T) {\n%suse(t, func() error {\n//line %s\n%sreturn nil }())\n}\n", testName(b), declarations, b.place, code)
}

func useAfter(statement ast.Stmt) (code string) {
	if assignment, ok := statement.(*ast.AssignStmt); ok {
		for _, target := range assignment.Lhs {
			if name, ok := target.(*ast.Ident); ok && name.Name != "_" {
				code += "; use(t, " + name.Name + ")"
			}
		}
	}
	return code
}

func (d *desk) snippet(b block) error {
	if err := checkAddresses(strings.ReplaceAll(b.text, `"127.0.0.1:7452"`, ""), nil); err != nil {
		return err
	}
	program, err := d.snippets()
	if err != nil {
		return err
	}
	cmd := d.command(program, "-test.v", "-test.run=^"+testName(b)+"$")
	cmd.Env = append(slices.Clone(cmd.Env), "REDIS_PROTOCOL=127.0.0.1:"+d.ports["7452"])
	for name, kind := range map[string]testserver.Kind{
		"db": testserver.Postgres, "databaseURL": testserver.Postgres,
		"redisClient": testserver.Redis, "etcdClient": testserver.Etcd, "zkConn": testserver.ZooKeeper,
	} {
		if mentions(b.text, name+`\b`) || name == "db" && mentions(b.text, `sql\.Tx`) {
			cmd.Env = append(cmd.Env, name+"="+d.store(kind).Addr)
		}
	}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+testName(b)) {
		return fmt.Errorf("it did not pass:\n%s", out)
	}
	return nil
}
