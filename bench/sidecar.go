package main

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firnstore"
	"github.com/firnid/firn/internal/testserver"
)

// sidecar measures a program and a sidecar whose store is a central server on SQLite.
func sidecar(b *bench) {
	token, tokenFile := rand.Text(), filepath.Join(b.dir, "tokens")
	check(os.WriteFile(tokenFile, []byte(token+" +admin\n"), 0o600))
	must(exec.Command(b.firn(), "create", "plain", "--counter", "--store", b.storeFile()).Output())
	central := b.serve("--token-file", tokenFile).HTTP
	header("work", "through `firn://`", "beside", "result (target)")

	b.within(func() {
		remote := must(firnstore.Open(b.ctx, firnstore.Options{Hosts: []string{central}, Token: token}))
		b.Cleanup(func() { remote.Close() })
		cost := alternate(b.sustain, 1, b.next(b.generator(remote, firn.Options{})), b.next(b.generator(b.sqlite(), firn.Options{})))
		row("`Next`, sustained", nanos(cost[0]), "on SQLite, "+nanos(cost[1]), atLeast(cost[1]/cost[0], 0.95))
	})

	socket := b.serve("--store", "firn://:"+token+"@"+central, "--redis", "unix:"+filepath.Join(b.dir, "redis.sock")).Redis
	volatile := b.server(testserver.Redis, "--appendonly", "no").Addr
	one := func(addr string, command ...string) redisLoad { return redisLoad{addr, 1, 1, command} }
	r := b.redisRates(one(volatile, "INCR", "plain"), one(socket, "NEXT", "snowflake"), one(socket, "INCR", "plain"))
	for i, command := range []string{"`NEXT snowflake`", "`INCR`"} {
		row(command+", one client of a sidecar's socket", number(r[i+1])+"/s", "`INCR` over TCP on Redis with no persistence, "+number(r[0])+"/s", atLeast(r[i+1]/r[0], 1))
	}
}
