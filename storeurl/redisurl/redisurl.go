// Package redisurl lets [storeurl.Open] open redis://, rediss://, valkey:// and valkeys:// URLs, with go-redis.
package redisurl

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/redisstore"
	"github.com/firnid/firn/storeurl"
)

// Kind returns the kind to pass to [storeurl.Open].
func Kind() storeurl.Kind { return address.NewKind("redis", configure, open) }

func open(ctx context.Context, a address.Address, options *redis.UniversalOptions, _ bool) (firn.Store, address.Closers, error) {
	client := redis.NewUniversalClient(options)
	// One command finds a silent server sooner than the store's checks. A refusal is left to them.
	if !options.IsClusterMode { // There a ping may go to every shard.
		if err := client.Ping(ctx).Err(); err != nil && !errors.As(err, new(redis.Error)) {
			return nil, address.Closers{client.Close}, err
		}
	}
	store, err := redisstore.Open(ctx, client, redisstore.Options{Prefix: a.Prefix, AssumeDurable: a.AssumeDurable, LosslessFailover: a.LosslessFailover})
	return store, address.Closers{client.Close}, err
}

func configure(a address.Address) (*redis.UniversalOptions, error) {
	cluster, err := a.Flag("cluster")
	if err != nil {
		return nil, err
	}
	params := a.ClientParams()
	params.Del("cluster")
	// Sentinel's form has every parameter of the other two.
	parsed, err := redis.ParseFailoverURL((&url.URL{Scheme: "redis", Host: a.Hosts[0], Path: "/" + a.Path, RawQuery: address.Encode(params)}).String())
	if err != nil {
		return nil, err
	}
	o := &redis.UniversalOptions{
		Addrs: a.Hosts, IsClusterMode: cluster, MasterName: parsed.MasterName, DB: parsed.DB,
		Username: a.User, Password: a.Password, ClientName: parsed.ClientName, Protocol: parsed.Protocol,
		DialTimeout: cmp.Or(parsed.DialTimeout, a.ConnectTimeout()),
		ReadTimeout: cmp.Or(parsed.ReadTimeout, a.ConnectTimeout()), WriteTimeout: parsed.WriteTimeout,

		MaxRetries: -1, DialerRetries: 1, // Generators retry, and know when that is safe.
		ContextTimeoutEnabled:    true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	sentinel := o.MasterName != ""
	if sentinel {
		o.SentinelUsername, o.SentinelPassword = a.User, a.Password
		o.Username, o.Password = parsed.Username, parsed.Password
	}
	switch {
	case cluster && sentinel:
		return nil, errors.New("cluster=true and master_name exclude each other: drop one")
	case len(a.Hosts) > 1 && !cluster && !sentinel:
		return nil, errors.New("moving between independent servers would repeat IDs: with several hosts, give master_name for Sentinel or cluster=true")
	case !sentinel && (params.Has("username") || params.Has("password")):
		return nil, errors.New("the parameters username and password go with master_name: without it, write user:password@ before the host")
	case o.Username != "" && o.Password == "", o.SentinelUsername != "" && o.SentinelPassword == "":
		return nil, errors.New("the URL has a user and no password: write user:password@, or :password@ for the default user")
	case a.Path != "" && params.Has("db"):
		return nil, errors.New("the database is given twice: keep the path or db")
	case cluster && o.DB != 0:
		return nil, errors.New("a cluster has only database 0: use prefix= to keep stores apart")
	}
	o.TLSConfig, err = a.TLSConfig()
	return o, err
}
