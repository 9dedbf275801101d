package storeurl

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/firnid/firn"
	"github.com/firnid/firn/sqlstore"
)

var errNoDatabase = errors.New("the URL names no database: put one after the host, as in /ids")

func openSQL(ctx context.Context, a address, connector driver.Connector, dialect sqlstore.Dialect, mustExist bool) (firn.Store, closers, error) {
	db := sql.OpenDB(connector)
	// The store would wait for a silent server as long as ctx allows.
	if err := db.PingContext(ctx); err != nil {
		return nil, closers{db.Close}, err
	}
	options := sqlstore.Options{MustExist: mustExist, AssumeDurable: a.assumeDurable, LosslessFailover: a.losslessFailover}
	if a.prefix != "" {
		options.Table = a.prefix + "_records"
	}
	store, err := sqlstore.Open(ctx, db, dialect, options)
	if errors.Is(err, sqlstore.ErrNoTable) && mustExist {
		err = fmt.Errorf("its table %w: check the database and the prefix, %s", ErrMissing, howToStart)
	}
	if err != nil {
		return nil, closers{db.Close}, err
	}
	return store, closers{store.Close, db.Close}, nil
}
