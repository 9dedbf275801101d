package grpcapi

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/firnid/firn/internal/server/service"
)

func (s *Server) interceptCall(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if _, admitsByToken := info.Server.(*idService); !admitsByToken {
		if err := connectionOf(ctx).place.Admit(nil); err != nil {
			return nil, s.statusOf(err, info.FullMethod)
		}
	}
	reply, err := handle(ctx, req)
	return reply, s.statusOf(err, info.FullMethod)
}

func (s *Server) interceptStream(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if err := connectionOf(stream.Context()).place.Admit(nil); err != nil {
		return s.statusOf(err, info.FullMethod)
	}
	return handle(srv, stream)
}

// A statusError is an error made for gRPC.
type statusError interface{ GRPCStatus() *status.Status }

// statusOf turns an error of the service into a status.
func (s *Server) statusOf(err error, method string) error {
	// Not errors.As: a wrapped status is a store's, and says nothing about this call.
	if _, ok := err.(statusError); ok || err == nil {
		return err
	}
	code := codeOf(service.KindOf(err))
	if code == codes.Internal {
		s.svc.Config().Logger.Error("a gRPC call failed", "method", method, "error", err)
	}
	return status.Error(code, err.Error())
}

func codeOf(kind service.Kind) codes.Code {
	switch kind {
	case service.Invalid:
		return codes.InvalidArgument
	case service.Unauthenticated:
		return codes.Unauthenticated
	case service.Forbidden:
		return codes.PermissionDenied
	case service.NotFound:
		return codes.NotFound
	case service.Exhausted:
		return codes.OutOfRange
	case service.Rewound, service.Retired:
		return codes.FailedPrecondition
	case service.Busy:
		return codes.ResourceExhausted
	case service.Unavailable, service.Moved:
		return codes.Unavailable
	default:
		return codes.Internal
	}
}
