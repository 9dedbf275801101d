package main

import (
	"database/sql"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/sqlitestore"
)

// scale compares each cost with the same at ten times the size, on SQLite.
func scale(b *bench) {
	header("cost", "small", "ten times as large", "growth")
	for _, size := range []struct {
		small int
		costs func(*bench, int) []figure
	}{{1000, costsWithSpaces}, {100, costsWithSlots}, {100_000, costsWithMembers}} {
		var small, large []figure
		b.within(func() { small = size.costs(b, size.small) })
		b.within(func() { large = size.costs(b, 10*size.small) })
		for i, c := range small {
			row(fmt.Sprintf(c.work, size.small), c.show(c.value), c.show(large[i].value), number(large[i].value/c.value)+"x")
		}
	}
}

type figure struct {
	work  string // with a verb for the size
	value float64
	show  func(float64) string
}

func timed(do func()) float64 {
	start := time.Now()
	do()
	return float64(time.Since(start))
}

func costsWithSpaces(b *bench, n int) []figure {
	path := filepath.Join(b.dir, uniqueName()+".db")
	store := must(sqlitestore.Open(b.ctx, path))
	defer store.Close()
	gens, before := make([]*firn.Generator, n), memoryInUse()
	opening := timed(func() {
		for i := range gens {
			gens[i] = must(firn.Open(b.ctx, store, "s"+strconv.Itoa(i), firn.Options{}))
		}
	})
	memory := memoryInUse() - before
	drawing := sustained(b.sustain/2, 1, repeat(func() {
		for _, gen := range gens {
			must(gen.Next(b.ctx))
		}
	}))
	closing := timed(func() {
		for _, gen := range gens {
			check(gen.Close())
		}
	})
	command := func(args ...string) float64 {
		b.firn()
		return sustained(b.sustain/5, 1, repeat(func() { check(exec.Command(b.firn(), append(args, "--store", path)...).Run()) }))
	}
	return []figure{
		{"opening %d snowflake spaces", opening, nanos},
		{"memory of %d generators", memory, func(v float64) string { return number(v) + "B" }},
		{"one ID from each of %d", drawing, nanos},
		{"closing %d", closing, nanos},
		{"`firn status` of %d spaces", command("status"), nanos},
		{"`firn next` in a store of %d spaces", command("next"), nanos},
	}
}

func costsWithMembers(b *bench, n int) []figure {
	path := filepath.Join(b.dir, uniqueName()+".db")
	run := func(args ...string) { check(exec.Command(b.firn(), append(args, "--store", path)...).Run()) }
	run("create", "order:*", "--counter")
	run("next", "order:0")
	db := must(sql.Open("sqlite", path))
	must(db.ExecContext(b.ctx, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)
		INSERT INTO firn_records (name, value) SELECT printf('space/order:%07d', i), (SELECT value FROM firn_records WHERE name = 'space/order:0') FROM n`, n))
	check(db.Close())
	first := timed(func() { run("next") })
	command := func(args ...string) float64 { return sustained(b.sustain/5, 1, repeat(func() { run(args...) })) }
	return []figure{
		{"the first start after another program wrote %d members", first, nanos},
		{"`firn status` beside %d members", command("status"), nanos},
		{"`firn next` beside %d members", command("next"), nanos},
	}
}

func costsWithSlots(b *bench, n int) []figure {
	store, opts := b.sqlite(), firn.Options{MinHold: time.Hour}
	for range n {
		gen := must(firn.Open(b.ctx, store, "fleet", opts))
		b.Cleanup(func() { gen.Close() })
	}
	return []figure{{"opening and closing beside %d held slots",
		sustained(b.sustain/5, 1, repeat(func() { check(must(firn.Open(b.ctx, store, "fleet", opts)).Close()) })), nanos}}
}
