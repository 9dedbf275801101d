package grpcapi

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/firnid/firn/internal/server/service"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

const (
	// idSize is the most bytes of an integer in a reply. Texts weigh as many IDs as would fill their room.
	idSize = 9
	// maxReply is the most bytes that clients accept at their default settings.
	maxReply = 4 << 20
	// A reply that weighs more IDs than this is large. It then also has more bytes
	// than 1 KiB, up to which gRPC does not report that it is done with a buffer.
	smallReply = 1024
	// maxUnsent is how many IDs of large replies one connection may have waiting,
	// so that one slow client cannot take the whole ration.
	maxUnsent = 2 * service.MaxBatch
)

// An outbox is the codec, and learns when a large reply has left the server.
//
// gRPC queues a reply and returns at once, however slowly the client reads. Were
// its batch released then, queued replies would escape the service's ration of memory.
type outbox struct {
	encoding.CodecV2
	timeout time.Duration
	held    sync.Map // from a *firnv1.NextResponse to its receipt, until it is encoded
}

func newOutbox(timeout time.Duration) *outbox {
	return &outbox{CodecV2: encoding.GetCodecV2(protocodec.Name), timeout: timeout}
}

// hold calls release once the large reply is sent or dropped. It ends a
// connection that has not taken the reply in time.
func (o *outbox) hold(c *connection, reply *firnv1.NextResponse, release func()) {
	// gRPC does not free the queued buffers of a lost connection, so that counts as dropped too.
	ctx, sent := context.WithTimeout(c.ctx, o.timeout)
	o.held.Store(reply, receipt{sent: sent})
	context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			c.end()
		}
		release()
	})
}

// Marshal encodes any reply. gRPC calls it for every reply that a method returns.
func (o *outbox) Marshal(v any) (mem.BufferSlice, error) {
	reply, _ := v.(*firnv1.NextResponse)
	if len(reply.GetIds()) <= smallReply && len(reply.GetTexts()) <= 1 {
		return o.CodecV2.Marshal(v)
	}
	r, large := o.held.LoadAndDelete(reply)
	if !large {
		return o.CodecV2.Marshal(v)
	}
	data, err := proto.Marshal(reply)
	return mem.BufferSlice{mem.NewBuffer(&data, r.(receipt))}, err
}

// A receipt is the pool of one buffer, to which gRPC returns it when done.
type receipt struct {
	mem.NopBufferPool
	sent func()
}

func (r receipt) Put(*[]byte) { r.sent() }
