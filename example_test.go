package firn_test

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
)

func ExampleOpen() {
	ctx := context.Background()
	store := firntest.NewStore() // a real program uses sqlitestore, sqlstore or another durable store

	gen, err := firn.Open(ctx, store, "orders", firn.Options{})
	if err != nil {
		panic(err)
	}
	defer gen.Close()

	id, err := gen.Next(ctx)
	if err != nil {
		panic(err)
	}
	fmt.Println(len(id.String()), time.Since(gen.Layout().Time(id)) < time.Minute)
	// Output: 19 true
}

func ExampleOpenCounter() {
	ctx, store := context.Background(), firntest.NewStore()
	if err := firn.CreateCounter(ctx, store, "bookings", firn.CounterSpec{Start: 1000}); err != nil {
		panic(err)
	}
	bookings, err := firn.OpenCounter(ctx, store, "bookings", firn.CounterOptions{})
	if err != nil {
		panic(err)
	}
	defer bookings.Close()

	fmt.Println(bookings.Next(ctx))
	fmt.Println(bookings.Reserve(ctx, 50))
	fmt.Println(bookings.Next(ctx))
	// Output:
	// 1000 <nil>
	// {1001 1 50} <nil>
	// 1051 <nil>
}

func ExampleBackfill() {
	ctx, store := context.Background(), firntest.NewStore()
	if err := firn.CreateSnowflake(ctx, store, "orders", firn.SnowflakeSpec{}); err != nil {
		panic(err)
	}
	space, err := firn.Lookup(ctx, store, "orders")
	if err != nil {
		panic(err)
	}
	backfill, err := firn.NewBackfill(space)
	if err != nil {
		panic(err)
	}
	for _, year := range []int{2019, 2015} {
		if err := backfill.Add(time.Date(year, 3, 1, 8, 0, 0, 0, time.UTC)); err != nil {
			panic(err)
		}
	}
	ids, err := backfill.Reserve(ctx, store)
	if err != nil {
		panic(err)
	}
	for _, id := range ids {
		fmt.Println(space.Layout.Time(id))
	}
	// Output:
	// 2019-03-01 08:00:00 +0000 UTC
	// 2015-03-01 08:00:00 +0000 UTC
}

func ExampleNewStandalone() {
	gen, err := firn.NewStandalone(7, firn.StandaloneOptions{})
	if err != nil {
		panic(err)
	}
	defer gen.Close()

	id, err := gen.Next(context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(gen.Layout().Slot(id))
	// Output: 7
}

func ExampleLayout_Split() {
	parts, err := firn.MustParseLayout("discord").Split(175928847299117063)
	if err != nil {
		panic(err)
	}
	fmt.Println(parts.Time, parts.Fields)
	// Output: 2016-04-30 11:18:25.796 +0000 UTC [{worker 1} {process 0} {sequence 7}]
}

func ExampleLayout_Bounds() {
	day := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	lo, hi, err := firn.MustParseLayout("js53").Bounds(day, day.AddDate(0, 0, 1))
	if err != nil {
		panic(err)
	}
	fmt.Printf("id >= %d AND id < %d\n", lo, hi)
	// Output: id >= 150051225600000 AND id < 150405120000000
}

func ExampleID53() {
	data, err := json.Marshal(struct {
		Wide   firn.ID
		Narrow firn.ID53
	}{9007199254740993, 42})
	fmt.Println(string(data), err)
	// Output: {"Wide":"9007199254740993","Narrow":42} <nil>
}
