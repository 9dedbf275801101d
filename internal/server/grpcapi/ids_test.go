package grpcapi

import (
	"crypto/x509"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

func TestEmptyRequestGivesOneSnowflakeOfNow(t *testing.T) {
	r := start(t, setup{})
	reply, err := r.Next(t.Context(), &firnv1.NextRequest{})
	testkit.Check(r, err)
	layout, _ := firn.Preset("snowflake")
	if len(reply.Ids) != 1 || time.Since(layout.Time(firn.ID(reply.Ids[0]))).Abs() > time.Minute {
		t.Errorf("got %v", reply)
	}
}

func TestBatchesOfEverySizeAreExactAndDistinct(t *testing.T) {
	r := start(t, setup{})
	r.counter("c", firn.CounterSpec{})
	var mu sync.Mutex
	var all []int64
	var wg sync.WaitGroup
	// Together they are more than the ration of memory, so each must give its share back.
	for _, n := range slices.Repeat([]int32{1, 2, smallReply, smallReply + 1, service.MaxBatch}, 20) {
		wg.Go(func() {
			reply, err := r.Next(t.Context(), next("c", n))
			if len(reply.GetIds()) != int(n) || !slices.IsSorted(reply.Ids) {
				t.Errorf("asked for %d rising IDs, got %d: %v", n, len(reply.GetIds()), err)
			}
			mu.Lock()
			defer mu.Unlock()
			all = append(all, reply.GetIds()...)
		})
	}
	wg.Wait()
	slices.Sort(all)
	if drawn := len(all); len(slices.Compact(all)) != drawn {
		t.Error("an ID was repeated")
	}
}

func TestReserve(t *testing.T) {
	r := start(t, setup{})
	r.counter("odd", firn.CounterSpec{Start: 1<<53 + 1, Increment: 2, Max: 1 << 62})
	got, err := r.Reserve(t.Context(), &firnv1.ReserveRequest{Space: "odd", Count: 3})
	testkit.Check(r, err)
	if want := (&firnv1.ReserveResponse{First: 1<<53 + 1, Last: 1<<53 + 5, Increment: 2, Count: 3}); !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func inLayout(layout, id string) *firnv1.DecodeRequest {
	return &firnv1.DecodeRequest{Id: id, Source: &firnv1.DecodeRequest_Layout{Layout: layout}}
}

func inSpace(space, id string) *firnv1.DecodeRequest {
	return &firnv1.DecodeRequest{Id: id, Source: &firnv1.DecodeRequest_Space{Space: space}}
}

func TestDecode(t *testing.T) {
	r := start(t, setup{})
	// The examples in Discord's API reference and in RFC 9562.
	discord := &firnv1.DecodeResponse{
		Id: "175928847299117063", Time: timestamppb.New(time.UnixMilli(1462015105796)), Layout: "discord",
		Fields: []*firnv1.Field{{Name: "time", Bits: 41, Value: 41944705796}, {Name: "worker", Bits: 5, Value: 1}, {Name: "process", Bits: 5}, {Name: "sequence", Bits: 12, Value: 7}},
	}
	uuid := &firnv1.DecodeResponse{Id: "017f22e2-79b0-7cc3-98c4-dc0c0c07398f", Time: timestamppb.New(time.UnixMilli(1645557742000))}
	hex := inLayout("discord", firn.Hex.Format(175928847299117063))
	hex.Format = "hex"
	for req, want := range map[*firnv1.DecodeRequest]*firnv1.DecodeResponse{
		inLayout("discord", ` "175928847299117063",`): discord,
		inSpace("discord", "175928847299117063"):      discord,
		hex:                                           discord,
		{Id: strings.ToUpper(uuid.Id)}:                uuid,
	} {
		if got, err := r.Decode(t.Context(), req); !proto.Equal(got, want) {
			t.Errorf("%v: got %v, %v, want %v", req, got, err, want)
		}
	}
	got, err := r.Decode(t.Context(), inLayout("discord", "9000000000000000000"))
	if !strings.Contains(got.GetDoubt(), "in the future") {
		t.Errorf("got %v, %v, want a doubt", got, err)
	}
}

func TestRefusals(t *testing.T) {
	r := start(t, setup{})
	ctx := t.Context()
	r.counter("tiny", firn.CounterSpec{Max: 5})
	r.wantStatus(errOf(r.Next(ctx, next("", 0))), codes.InvalidArgument, "1 to 100000 IDs, not 0")
	r.wantStatus(errOf(r.Next(ctx, next("", -1))), codes.InvalidArgument, "not -1")
	r.wantStatus(errOf(r.Next(ctx, next("", 1<<30))), codes.InvalidArgument, "1 to 100000 IDs")
	r.wantStatus(errOf(r.Next(ctx, next("a\r\nb", 1))), codes.InvalidArgument, `"a\r\nb"`)
	r.wantStatus(errOf(r.Next(ctx, next("typo", 1))), codes.NotFound, "firn create typo")
	for range 3 { // more than a connection's share, were a failure to keep it
		r.wantStatus(errOf(r.Next(ctx, next("tiny", service.MaxBatch))), codes.OutOfRange, "tiny")
	}
	r.wantStatus(errOf(r.Next(ctx, next(strings.Repeat("a", maxRequest), 1))), codes.ResourceExhausted, "larger than max")
	r.wantStatus(errOf(r.Next(metadata.AppendToOutgoingContext(ctx, "pad", strings.Repeat("a", maxMetadata)), next("", 1))), codes.Internal, "header list size")
	r.wantStatus(errOf(r.Reserve(ctx, &firnv1.ReserveRequest{Space: "tiny"})), codes.InvalidArgument, "not 0")
	r.wantStatus(errOf(r.Reserve(ctx, &firnv1.ReserveRequest{Space: "js53", Count: 2})), codes.InvalidArgument, "no unbroken blocks")
	r.wantStatus(errOf(r.Decode(ctx, inSpace("tiny", "1"))), codes.InvalidArgument, "is a counter")
	r.wantStatus(errOf(r.Decode(ctx, inSpace("typo", "1"))), codes.NotFound, "typo")
	r.wantStatus(errOf(r.Decode(ctx, inLayout("typo", "1"))), codes.InvalidArgument, "typo")
	r.wantStatus(errOf(r.Decode(ctx, inLayout("", "1.23457E+18"))), codes.InvalidArgument, "rounded")
	r.wantStatus(errOf(r.Decode(ctx, inLayout("", "7ZZZZZZZZZZZZZZZZZZZZZZZZZ"))), codes.InvalidArgument, "year 10889")
	r.wantStatus(errOf(r.Decode(ctx, &firnv1.DecodeRequest{Id: "1", Format: "octal"})), codes.InvalidArgument, "octal")
}

func TestStoreFaults(t *testing.T) {
	r := start(t, setup{})
	r.counter("c", firn.CounterSpec{Ordered: true})
	backup, err := r.store.List(t.Context(), "")
	testkit.Check(r, err)
	testkit.Check(r, errOf(r.Next(t.Context(), next("c", 5))))
	replace := func(with func(key string) []byte) {
		for key := range backup {
			now, err := r.store.Get(t.Context(), key)
			testkit.Check(r, err)
			testkit.Check(r, r.store.CompareAndSwap(t.Context(), key, now, with(key)))
		}
	}
	replace(func(key string) []byte { return backup[key] })
	r.wantStatus(errOf(r.Next(t.Context(), next("c", 1))), codes.FailedPrecondition, "raise")
	replace(func(string) []byte { return []byte("damaged") })
	r.wantStatus(errOf(r.Next(t.Context(), next("c", 1))), codes.Internal, `"c"`)
}

func TestTokens(t *testing.T) {
	r := start(t, setup{Config: service.Config{Tokens: tokens(t)}})
	r.counter("orders", firn.CounterSpec{})
	r.counter("other", firn.CounterSpec{})
	for _, c := range []struct {
		values []string
		space  string
		want   codes.Code
	}{
		{nil, "orders", codes.Unauthenticated},
		{[]string{allToken}, "orders", codes.Unauthenticated},
		{[]string{"Bearer not-a-token-of-this-server"}, "orders", codes.Unauthenticated},
		{[]string{"Bearer " + allToken, "Bearer " + ordersToken}, "orders", codes.Unauthenticated},
		{[]string{"Bearer " + ordersToken}, "other", codes.PermissionDenied},
		{[]string{"Bearer " + ordersToken}, "absent", codes.PermissionDenied},
		{[]string{"Bearer " + ordersToken}, "orders", codes.OK},
		{[]string{"bearer " + allToken}, "other", codes.OK},
	} {
		ctx := metadata.NewOutgoingContext(t.Context(), metadata.MD{"authorization": c.values})
		r.wantStatus(errOf(r.Next(ctx, next(c.space, 1))), c.want, "")
		r.wantStatus(errOf(r.Reserve(ctx, &firnv1.ReserveRequest{Space: c.space, Count: 1})), c.want, "")
		if c.want != codes.OK {
			r.wantStatus(errOf(r.Decode(ctx, inSpace(c.space, "1"))), c.want, "")
		}
	}
	r.wantStatus(errOf(r.Decode(t.Context(), inLayout("js53", "1"))), codes.Unauthenticated, "authorization: Bearer")
}

func TestTLS(t *testing.T) {
	config, certificate := loopbackTLS()
	r := start(t, setup{Options: Options{TLS: config}})
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	secure := firnv1.NewIdServiceClient(r.dial(grpc.WithTransportCredentials(credentials.NewClientTLSFromCert(roots, ""))))
	testkit.Check(r, errOf(secure.Next(t.Context(), next("", 2*smallReply))))
	r.wantStatus(errOf(r.Next(t.Context(), next("", 1))), codes.Unavailable, "")
}
