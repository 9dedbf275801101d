// Package firn issues unique integer IDs from many machines, without a trip to
// a database for each.
//
// A [Generator] issues snowflakes: IDs that carry their time, in a [Layout] of
// up to 63 bits. A [Counter] issues short, dense numbers. Both reserve first
// and issue later: they move a mark in a [Store] by compare-and-swap, and then
// issue from memory only what they own. So no ID is issued twice in a space,
// through crashes, pauses, clock steps and partitions, and with a [HistoryStore]
// through failovers and restores. Do not clone a running process's memory: close
// before a VM snapshot, and open after it.
//
// Every process that issues a space's IDs must use the same store. The packages
// sqlitestore, sqlstore, redisstore, etcdstore and zkstore provide stores, and
// firntest has one for tests.
package firn
