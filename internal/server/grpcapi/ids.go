package grpcapi

import (
	"cmp"
	"context"

	"google.golang.org/grpc/metadata"

	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/spaces"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

// idService is firn.v1.IdService. Its errors are the service's, which the
// interceptor turns into statuses.
type idService struct {
	firnv1.UnimplementedIdServiceServer
	svc    *service.Service
	outbox *outbox
}

func (s *idService) Next(ctx context.Context, req *firnv1.NextRequest) (*firnv1.NextResponse, error) {
	space, access, err := s.space(ctx, cmp.Or(req.GetSpace(), spaces.Default))
	if err != nil {
		return nil, err
	}
	n := int64(req.GetCount())
	if req.Count == nil || n == 1 {
		id, err := space.Next(ctx)
		if err != nil {
			return nil, err
		}
		return &firnv1.NextResponse{Ids: []int64{int64(id)}}, nil
	}
	if n > smallReply && n <= service.MaxBatch {
		return s.nextLarge(ctx, access, space, n)
	}
	batch, err := space.Draw(ctx, n)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return replyOf(batch), nil
}

// nextLarge keeps the batch, and its share of the connection, until the reply has left.
func (s *idService) nextLarge(ctx context.Context, access *service.Access, space *service.OpenSpace, n int64) (*firnv1.NextResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, service.MaxWait)
	defer cancel()
	c := connectionOf(ctx)
	if c.unsent.Acquire(ctx, n) != nil {
		return nil, s.svc.RefuseWait(ctx, "this connection's earlier batches are still being sent: try again, or ask for at most %d IDs", smallReply)
	}
	batch, err := space.DrawFor(ctx, access, c.place, n)
	if err != nil {
		c.unsent.Release(n)
		return nil, err
	}
	reply := replyOf(batch)
	s.outbox.hold(c, reply, func() {
		batch.Release()
		c.unsent.Release(n)
	})
	return reply, nil
}

func replyOf(batch *service.Batch) *firnv1.NextResponse {
	ids := make([]int64, len(batch.IDs))
	for i, id := range batch.IDs {
		ids[i] = int64(id)
	}
	return &firnv1.NextResponse{Ids: ids}
}

func (s *idService) Reserve(ctx context.Context, req *firnv1.ReserveRequest) (*firnv1.ReserveResponse, error) {
	space, _, err := s.space(ctx, req.GetSpace())
	if err != nil {
		return nil, err
	}
	block, err := space.Reserve(ctx, int64(req.GetCount()))
	if err != nil {
		return nil, err
	}
	return &firnv1.ReserveResponse{First: int64(block.First), Last: int64(block.Last()), Increment: block.Increment, Count: int32(block.Count)}, nil
}

func (s *idService) space(ctx context.Context, name string) (*service.OpenSpace, *service.Access, error) {
	access, err := s.authenticate(ctx)
	if err != nil {
		return nil, nil, err
	}
	space, err := s.svc.Space(ctx, access, name)
	return space, access, err
}

// authenticate returns what the caller may use, if its connection has a place.
func (s *idService) authenticate(ctx context.Context) (*service.Access, error) {
	access, err := s.accessOf(ctx)
	if err != nil {
		return nil, err
	}
	return access, connectionOf(ctx).place.Admit(access)
}

func (s *idService) accessOf(ctx context.Context) (*service.Access, error) {
	if s.svc.Config().Tokens == nil {
		return s.svc.Authenticate("")
	}
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) == 1 {
		if token, ok := service.BearerToken(values[0]); ok {
			return s.svc.Authenticate(token)
		}
	}
	return nil, s.svc.Refuse(service.Unauthenticated, `this server needs a token: send the metadata "authorization: Bearer TOKEN", once`)
}
