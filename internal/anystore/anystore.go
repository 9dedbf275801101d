// Package anystore is package storeurl as the command uses it: with every kind
// of store, a default location, and names for locations.
package anystore

import (
	"context"
	"sync"

	"github.com/redis/go-redis/v9/logging"

	"github.com/firnid/firn/storeurl"
	"github.com/firnid/firn/storeurl/etcdurl"
	"github.com/firnid/firn/storeurl/firnurl"
	"github.com/firnid/firn/storeurl/mysqlurl"
	"github.com/firnid/firn/storeurl/postgresurl"
	"github.com/firnid/firn/storeurl/redisurl"
	"github.com/firnid/firn/storeurl/sqliteurl"
	"github.com/firnid/firn/storeurl/zkurl"
)

func kinds() []storeurl.Kind {
	return []storeurl.Kind{sqliteurl.Kind(), postgresurl.Kind(), mysqlurl.Kind(), redisurl.Kind(), etcdurl.Kind(), zkurl.Kind(), firnurl.Kind()}
}

// quiet silences go-redis, which has one logger for the process. A library must leave that alone.
var quiet sync.Once

// Open is [storeurl.Open] with every kind.
func Open(ctx context.Context, location string) (storeurl.Store, error) {
	quiet.Do(logging.Disable)
	return storeurl.Open(ctx, location, kinds()...)
}

// OpenExisting is [storeurl.OpenExisting] with every kind.
func OpenExisting(ctx context.Context, location string) (storeurl.Store, error) {
	quiet.Do(logging.Disable)
	return storeurl.OpenExisting(ctx, location, kinds()...)
}
