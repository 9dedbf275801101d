// Package mysqlurl lets [storeurl.Open] open mysql:// and mariadb:// URLs, with go-sql-driver/mysql.
package mysqlurl

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/internal/sqlurl"
	"github.com/firnid/firn/sqlstore"
	"github.com/firnid/firn/storeurl"
)

// Kind returns the kind to pass to [storeurl.Open].
func Kind() storeurl.Kind { return address.NewKind("mysql", configure, open) }

func open(ctx context.Context, a address.Address, config *mysql.Config, mustExist bool) (firn.Store, address.Closers, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, nil, err
	}
	return sqlurl.Open(ctx, a, promptConnector{connector, config.Timeout}, sqlstore.MySQL, mustExist)
}

func configure(a address.Address) (*mysql.Config, error) {
	if len(a.Hosts) > 1 { // A replica takes writes unless it is told not to, and nothing ties it to its source.
		return nil, errors.New("MySQL takes one host, since moving to another would repeat IDs: name the primary, or a proxy that follows it")
	}
	if a.Path == "" {
		return nil, sqlurl.ErrNoDatabase
	}
	config, err := mysql.ParseDSN("tcp(" + a.Hosts[0] + ")/?" + address.Encode(a.ClientParams()))
	if err != nil {
		return nil, fmt.Errorf("a parameter is not valid: %w", err)
	}
	if config.TLS, err = a.TLSConfig(); err != nil {
		return nil, err
	}
	if a.Socket != "" {
		config.Net, config.Addr = "unix", a.Socket
		if config.TLS != nil {
			config.TLS.ServerName = "localhost"
		}
	}
	if config.AllowCleartextPasswords && config.TLS == nil {
		return nil, errors.New("allowCleartextPasswords would send the password in the clear: add tls=true")
	}
	config.User, config.Passwd, config.DBName = a.User, a.Password, a.Path
	config.Timeout = cmp.Or(config.Timeout, a.ConnectTimeout())
	config.Logger = &mysql.NopLogger{}
	config.InterpolateParams = true // one round trip, and no prepared statement for a proxy to track
	config.RejectReadOnly = true    // leave a demoted primary, as its name may lead to the new one
	return config, nil
}

// A promptConnector limits the whole handshake. The driver only limits the dial.
type promptConnector struct {
	driver.Connector
	timeout time.Duration
}

func (c promptConnector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return c.Connector.Connect(ctx)
}
