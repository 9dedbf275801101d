// Package sqlurl holds what the kinds postgresurl and mysqlurl share.
package sqlurl

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/sqlstore"
)

// ErrNoDatabase refuses a URL without a path.
var ErrNoDatabase = errors.New("the URL names no database: put one after the host, as in /ids")

// Open opens the table that the address names, in a pool of its own.
func Open(ctx context.Context, a address.Address, connector driver.Connector, dialect sqlstore.Dialect, mustExist bool) (firn.Store, address.Closers, error) {
	db := sql.OpenDB(connector)
	// The store would wait for a silent server as long as ctx allows.
	if err := db.PingContext(ctx); err != nil {
		return nil, address.Closers{db.Close}, err
	}
	options := sqlstore.Options{MustExist: mustExist, AssumeDurable: a.AssumeDurable, LosslessFailover: a.LosslessFailover}
	if a.Prefix != "" {
		options.Table = a.Prefix + "_records"
	}
	store, err := sqlstore.Open(ctx, db, dialect, options)
	if errors.Is(err, sqlstore.ErrNoTable) && mustExist {
		err = fmt.Errorf("its table %w: check the database and the prefix, %s", address.ErrMissing, address.HowToStart)
	}
	if err != nil {
		return nil, address.Closers{db.Close}, err
	}
	return store, address.Closers{store.Close, db.Close}, nil
}
