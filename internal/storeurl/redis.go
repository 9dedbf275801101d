package storeurl

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/firnid/firn"
	"github.com/firnid/firn/redisstore"
)

func redisParams() []string {
	return []string{"cluster", "master_name", "username", "password", "db", "client_name", "protocol", "dial_timeout", "read_timeout", "write_timeout"}
}

func openRedis(ctx context.Context, a address, _ bool) (firn.Store, closers, error) {
	options, err := redisOptions(a)
	if err != nil {
		return nil, nil, err
	}
	logging.Disable() // go-redis has one logger for the process.
	client := redis.NewUniversalClient(options)
	// One command finds a silent server sooner than the store's checks. A refusal is left to them.
	if !options.IsClusterMode { // There a ping may go to every shard.
		if err := client.Ping(ctx).Err(); err != nil && !errors.As(err, new(redis.Error)) {
			return nil, closers{client.Close}, err
		}
	}
	store, err := redisstore.Open(ctx, client, redisstore.Options{Prefix: a.prefix, AssumeDurable: a.assumeDurable, LosslessFailover: a.losslessFailover})
	return store, closers{client.Close}, err
}

func redisOptions(a address) (*redis.UniversalOptions, error) {
	cluster, err := a.flag("cluster")
	if err != nil {
		return nil, err
	}
	params := a.clientParams()
	params.Del("cluster")
	// Sentinel's form has every parameter of the other two.
	parsed, err := redis.ParseFailoverURL((&url.URL{Scheme: "redis", Host: a.hosts[0], Path: "/" + a.path, RawQuery: encode(params)}).String())
	if err != nil {
		return nil, err
	}
	o := &redis.UniversalOptions{
		Addrs: a.hosts, IsClusterMode: cluster, MasterName: parsed.MasterName, DB: parsed.DB,
		Username: a.user, Password: a.password, ClientName: parsed.ClientName, Protocol: parsed.Protocol,
		DialTimeout: cmp.Or(parsed.DialTimeout, a.connectTimeout()),
		ReadTimeout: cmp.Or(parsed.ReadTimeout, a.connectTimeout()), WriteTimeout: parsed.WriteTimeout,

		MaxRetries: -1, DialerRetries: 1, // Generators retry, and know when that is safe.
		ContextTimeoutEnabled:    true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	sentinel := o.MasterName != ""
	if sentinel {
		o.SentinelUsername, o.SentinelPassword = a.user, a.password
		o.Username, o.Password = parsed.Username, parsed.Password
	}
	switch {
	case cluster && sentinel:
		return nil, errors.New("cluster=true and master_name exclude each other: drop one")
	case len(a.hosts) > 1 && !cluster && !sentinel:
		return nil, errors.New("moving between independent servers would repeat IDs: with several hosts, give master_name for Sentinel or cluster=true")
	case !sentinel && (params.Has("username") || params.Has("password")):
		return nil, errors.New("the parameters username and password go with master_name: without it, write user:password@ before the host")
	case o.Username != "" && o.Password == "", o.SentinelUsername != "" && o.SentinelPassword == "":
		return nil, errors.New("the URL has a user and no password: write user:password@, or :password@ for the default user")
	case a.path != "" && params.Has("db"):
		return nil, errors.New("the database is given twice: keep the path or db")
	case cluster && o.DB != 0:
		return nil, errors.New("a cluster has only database 0: use prefix= to keep stores apart")
	}
	o.TLSConfig, err = a.tlsConfig()
	return o, err
}
