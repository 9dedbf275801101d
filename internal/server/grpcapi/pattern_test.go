package grpcapi

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

func TestDatedSerials(t *testing.T) {
	year := testkit.Year()
	r, ctx := start(t, setup{}), t.Context()
	r.counter("serial", firn.CounterSpec{Pattern: "单/{yyyy}#{n:6}", Zone: "UTC"})
	r.wantStatus(errOf(r.Reserve(ctx, &firnv1.ReserveRequest{Space: "serial", Count: 5})), codes.InvalidArgument, "its numbers repeat")
	drawn := 0
	for _, n := range []int32{1, 2, 512, 513, service.MaxBatch, service.MaxBatch, service.MaxBatch} { // 513 is the first large reply
		want := new(firnv1.NextResponse)
		for range n {
			drawn++
			want.Texts = append(want.Texts, fmt.Sprintf("单/%d#%06d", year, drawn))
		}
		if got := testkit.Must(r.Next(ctx, next("serial", n))); !proto.Equal(got, want) {
			t.Fatalf("count %d: got %.200v", n, got.String())
		}
	}

	decode := func(text string) (*firnv1.DecodeResponse, error) {
		return r.Decode(ctx, &firnv1.DecodeRequest{Id: text, Source: &firnv1.DecodeRequest_Space{Space: "serial"}})
	}
	want := &firnv1.DecodeResponse{
		Id: "单/2026#000042", Time: timestamppb.New(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)),
		Parts: &firnv1.Parts{Pattern: "单/{yyyy}#{n:6}", Period: "2026", Number: 42},
	}
	if got := testkit.Must(decode(want.GetId())); !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	r.wantStatus(errOf(decode("单/2026#00042")), codes.InvalidArgument, "too short")
	r.grpcurl([]string{"-plaintext", "-d", `{"space":"serial"}`, r.addr, "firn.v1.IdService/Next"}, `"texts"`, fmt.Sprintf("单/%d#%06d", year, drawn+1))
}

func TestAReplyOfTextsFitsADefaultClient(t *testing.T) {
	r, ctx := start(t, setup{}), t.Context()
	r.counter("f:*", firn.CounterSpec{Pattern: strings.Repeat("x", 86) + "{member}{n:18}"})
	name, most := "f:"+strings.Repeat("m", 126), int32(4<<20/(230+3))
	r.wantStatus(errOf(r.Next(ctx, next(name, most+1))), codes.InvalidArgument, fmt.Sprintf("at most %d", most))
	if texts := testkit.Must(r.Next(ctx, next(name, most))).GetTexts(); len(texts) != int(most) || !strings.HasSuffix(texts[0], "m000000000000000001") {
		t.Errorf("got %d texts, from %q", len(texts), texts[0])
	}
}

func TestShardKeys(t *testing.T) {
	r, ctx := start(t, setup{}), t.Context()
	layout := firn.MustParseLayout("time=41,worker=8,sequence=8,user=6,key=user,epoch=2025-01-01")
	testkit.Check(r, firn.CreateSnowflake(ctx, r.store, "sharded", firn.SnowflakeSpec{Layout: layout}))
	for _, n := range []int32{1, 2, 2000} {
		keyed := func(space string, key int64) (*firnv1.NextResponse, error) {
			return r.Next(ctx, &firnv1.NextRequest{Space: space, Count: &n, Key: &key})
		}
		r.wantStatus(errOf(r.Next(ctx, next("sharded", n))), codes.InvalidArgument, "needs a key")
		r.wantStatus(errOf(keyed("sharded", 64)), codes.InvalidArgument, "does not fit")
		r.wantStatus(errOf(keyed("sharded", -1)), codes.InvalidArgument, "does not fit")
		r.wantStatus(errOf(keyed("snowflake", 0)), codes.InvalidArgument, "no key field")
		for _, key := range []int64{0, 63} {
			if ids := testkit.Must(keyed("sharded", key)).GetIds(); len(ids) != int(n) || ids[0]&63 != key || ids[n-1]&63 != key {
				t.Errorf("key %d gave %d IDs, from %d", key, len(ids), ids[0])
			}
		}
	}
}
