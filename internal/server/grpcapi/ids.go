package grpcapi

import (
	"cmp"
	"context"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protowire"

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
	want := service.Request{Count: 1, Key: req.Key}
	if req.Count != nil {
		want.Count = int64(req.GetCount())
	}
	if want.Count == 1 && want.Key == nil && !space.HasPattern() {
		id, err := space.Next(ctx)
		if err != nil {
			return nil, err
		}
		return &firnv1.NextResponse{Ids: []int64{int64(id)}}, nil
	}
	if want.Weight, err = s.weigh(space, want.Count); err != nil {
		return nil, err
	}
	if want.Weight > smallReply && want.Count <= service.MaxBatch {
		return s.nextLarge(ctx, access, space, want)
	}
	batch, err := space.DrawFor(ctx, access, nil, want)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return replyOf(batch), nil
}

// weigh returns how many integers take as much room in a reply as n IDs of a space
// can. It refuses a reply that the client would, when its numbers were already used up.
func (s *idService) weigh(space *service.OpenSpace, n int64) (int64, error) {
	if !space.HasPattern() || n <= 1 || n > service.MaxBatch {
		return n, nil
	}
	longest, err := space.LongestText()
	if err != nil {
		return 0, err
	}
	size := int64(1 + protowire.SizeBytes(longest))
	if n*size > maxReply {
		return 0, s.svc.Refuse(service.Invalid, "%d texts of space %q can be over the 4 MiB that gRPC's clients accept: ask for at most %d", n, space.Definition.Name, maxReply/size)
	}
	return n * ((size + idSize - 1) / idSize), nil
}

// nextLarge keeps the batch, and its share of the connection, until the reply has left.
func (s *idService) nextLarge(ctx context.Context, access *service.Access, space *service.OpenSpace, want service.Request) (*firnv1.NextResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, service.MaxWait)
	defer cancel()
	c, share := connectionOf(ctx), min(want.Weight, maxUnsent)
	if c.unsent.Acquire(ctx, share) != nil {
		return nil, s.svc.RefuseWait(ctx, "this connection's earlier batches are still being sent: try again, or ask for at most %d IDs", smallReply*want.Count/want.Weight)
	}
	batch, err := space.DrawFor(ctx, access, c.place, want)
	if err != nil {
		c.unsent.Release(share)
		return nil, err
	}
	reply := replyOf(batch)
	s.outbox.hold(c, reply, func() {
		batch.Release()
		c.unsent.Release(share)
	})
	return reply, nil
}

func replyOf(batch *service.Batch) *firnv1.NextResponse {
	if batch.Stencil != nil {
		texts := make([]string, len(batch.IDs))
		for i, n := range batch.IDs {
			texts[i] = batch.Stencil.Text(int64(n))
		}
		return &firnv1.NextResponse{Texts: texts}
	}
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
