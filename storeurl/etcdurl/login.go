package etcdurl

import (
	"context"
	"errors"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// An etcdLogin keeps a token for a user. The client's own login sends the expired
// token along when it asks for a new one, which etcd 3.4 refuses for ever.
type etcdLogin struct {
	user, password string
	token          atomic.Pointer[string] // nil before the first login; empty if the server wants none
}

func (l *etcdLogin) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	send := func(ctx context.Context, token string) error {
		if token != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, token)
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}
	if l.user == "" {
		return send(ctx, "")
	}
	if token := l.token.Load(); token != nil {
		// These refusals come before any effect, so the request can be sent again.
		err := send(ctx, *token)
		if !errors.Is(err, rpctypes.ErrGRPCInvalidAuthToken) && !errors.Is(err, rpctypes.ErrGRPCAuthOldRevision) && !errors.Is(err, rpctypes.ErrGRPCUserEmpty) {
			return err
		}
	}
	var granted etcdserverpb.AuthenticateResponse
	err := invoke(ctx, etcdserverpb.Auth_Authenticate_FullMethodName, &etcdserverpb.AuthenticateRequest{Name: l.user, Password: l.password}, &granted, conn)
	if err != nil && !errors.Is(err, rpctypes.ErrGRPCAuthNotEnabled) {
		return err
	}
	l.token.Store(&granted.Token)
	return send(ctx, granted.Token)
}
