package sqlitestore

import (
	"context"
	"database/sql/driver"
	"errors"
)

// A preparer's connections keep their writes compiled. With the ledger's triggers,
// compiling a write takes SQLite longer than running it.
type preparer struct{ driver.Connector }

// driverConn is what this package and database/sql use of the driver's connections.
type driverConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	IsReadOnly(schema string) (bool, error)
}

type preparedConn struct {
	driverConn
	statements map[string]driver.Stmt
}

func (p preparer) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return preparedConn{conn.(driverConn), map[string]driver.Stmt{}}, nil
}

// ExecContext keeps the statements that have arguments, which are a fixed few.
func (c preparedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) == 0 {
		return c.driverConn.ExecContext(ctx, query, args)
	}
	if c.statements[query] == nil {
		statement, err := c.Prepare(query)
		if err != nil {
			return nil, err
		}
		c.statements[query] = statement
	}
	return c.statements[query].(driver.StmtExecContext).ExecContext(ctx, args)
}

// Close closes the statements first, as SQLite would keep the file open for them.
func (c preparedConn) Close() (err error) {
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.driverConn.Close())
}
