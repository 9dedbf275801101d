package sqlstore

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"reflect"
	"time"
)

var (
	errWaitCancelled = errors.New("the server committed with a warning, as when its wait for a synchronous standby is cancelled, " +
		"so a failover could lose the write: bring the standby back, or see the server's log")

	errHiddenWarnings = errors.New("LosslessFailover needs the server's warnings, which this driver hides: " +
		`give the store a sql.DB of its own from sql.Open("pgx", ...)`)
)

// writePostgres runs a write, and fails if its commit drew a warning. When a wait
// for a synchronous standby is cancelled, the statement succeeds and only a
// warning tells. No later query can: ordinary roles do not see a standby's position.
//
// A wrapper around pgx may hide warnings. That does harm only with LosslessFailover,
// since otherwise firn allows for lost writes.
func writePostgres(ctx context.Context, conn *sql.Conn, statement string, args ...any) (sql.Result, error) {
	var watch commitWatch
	trace(conn, &watch)
	result, err := conn.ExecContext(ctx, statement, args...)
	if err != nil {
		return nil, err // pgx may still be using the connection in the background.
	}
	trace(conn, nil)
	if watch.warned {
		return nil, errWaitCancelled
	}
	return result, nil
}

// A commitWatch reads pgx's trace of one write, a message at a time. The commit
// follows the returned row, and [commitDurably] lets only warnings through from then on.
type commitWatch struct{ committing, warned bool }

func (w *commitWatch) Write(line []byte) (int, error) {
	_, message, _ := bytes.Cut(line, []byte("\t")) // after the time
	if bytes.HasPrefix(message, []byte("B\tDataRow\t")) {
		w.committing = true
	} else if w.committing && bytes.HasPrefix(message, []byte("B\tNoticeResponse\t")) {
		w.warned = true
	}
	return len(line), nil
}

// trace sends a connection's messages to w, or with nil stops that, and reports
// whether it could. It is the only way to see warnings on a connection that
// someone else has configured. Reflection keeps pgx out of programs that do not use it.
func trace(conn *sql.Conn, w io.Writer) bool {
	return nil == conn.Raw(func(driverConn any) error {
		frontend := get(get(pgxConn(driverConn).MethodByName("PgConn")).MethodByName("Frontend"))
		start, stop := frontend.MethodByName("Trace"), frontend.MethodByName("Untrace")
		switch {
		case !start.IsValid() || !stop.IsValid():
			return errHiddenWarnings
		case w == nil:
			stop.Call(nil)
		default:
			start.Call([]reflect.Value{reflect.ValueOf(w), reflect.Zero(start.Type().In(1))})
		}
		return nil
	})
}

// closePgx closes pgx's own connection. Over a pgxpool, discarding the driver's
// only gives that back, and the pool would offer an old primary again and again.
func closePgx(driverConn any) {
	if conn, ok := reflect.TypeAssert[interface{ Close(context.Context) error }](pgxConn(driverConn)); ok {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = conn.Close(ctx) // The socket is closed in any case.
	}
}

func pgxConn(driverConn any) reflect.Value {
	return get(reflect.ValueOf(driverConn).MethodByName("Conn"))
}

// get calls a getter, and returns a value without methods if there is none.
func get(method reflect.Value) reflect.Value {
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return reflect.ValueOf(struct{}{})
	}
	return method.Call(nil)[0]
}
