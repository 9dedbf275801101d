package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/internal/server/service"
)

// TinyID's codes.
const (
	tinyOK          = 200
	tinyBadToken    = 5
	tinySystemError = 6
)

const (
	// maxSegment is the most numbers in a segment: the step of TinyID's own sample.
	maxSegment = 100_000
	// overshoot is how many steps past a segment's end a client's threads may
	// take before they load the next. None may overflow, or it would pass for an ID.
	overshoot = 1 << 20
)

// An envelope surrounds TinyID's answers in JSON.
type envelope[T any] struct {
	Data    *T     `json:"data"`
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (c call) tinyIDs() error {
	return c.tinyBatch(shape{jsonType, `{"data":[`, idtext.Comma, `],"code":200,"message":""}`})
}

func (c call) tinyIDsSimple() error {
	return c.tinyBatch(shape{contentType: textType, frame: idtext.Comma})
}

// tinyBatch treats batchSize as TinyID does: too large a one gets the limit, and
// one under 1 gets no IDs.
func (c call) tinyBatch(sh shape) error {
	text := cmp.Or(strings.TrimSpace(c.params.Get("batchSize")), "1")
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return c.refuse(http.StatusBadRequest, "batchSize is %.40q: ask for 1 to %d IDs", text, service.MaxBatch)
	}
	space, err := c.openForIntegers(c.params.Get("bizType"))
	if err != nil {
		return err
	}
	if n < 1 {
		return c.send(sh.contentType, []byte(sh.head+sh.tail))
	}
	return c.drawIntegers(space, min(n, service.MaxBatch), sh)
}

// A segment lets a client issue the numbers in (CurrentID, MaxID] that leave
// Remainder when divided by Delta. It asks for the next on reaching LoadingID.
type segment struct {
	MaxID     int64 `json:"maxId"`
	LoadingID int64 `json:"loadingId"`
	CurrentID int64 `json:"currentId"`
	Delta     int64 `json:"delta"`
	Remainder int64 `json:"remainder"`
}

// segmentOf returns the segment that holds exactly a block's numbers. It starts
// one below the first, since a whole step below could be negative.
func segmentOf(b firn.Block) segment {
	first := int64(b.First)
	return segment{
		CurrentID: first - 1, LoadingID: first - 1 + b.Count/5*b.Increment, MaxID: int64(b.Last()),
		Delta: b.Increment, Remainder: first % b.Increment,
	}
}

func (c call) tinySegment() error {
	s, err := c.reserveSegment()
	if err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, jsonType, envelope[segment]{Data: &s, Code: tinyOK})
}

func (c call) tinySegmentSimple() error {
	s, err := c.reserveSegment()
	if err != nil {
		return err
	}
	return c.send(textType, fmt.Appendf(nil, "%d,%d,%d,%d,%d", s.CurrentID, s.LoadingID, s.MaxID, s.Delta, s.Remainder))
}

// reserveSegment takes at most a thousandth of a counter, as a client drops its
// segments when it restarts, and smaller ones once the counter is nearly used up.
func (c call) reserveSegment() (segment, error) {
	space, err := c.openForIntegers(c.params.Get("bizType"))
	if err != nil {
		return segment{}, err
	}
	name, spec := space.Definition.Name, space.Definition.Counter
	if spec.Increment > math.MaxInt32 {
		return segment{}, c.invalid("counter %q has increment %d, which TinyID's client cannot hold in 32 bits: use nextId", name, spec.Increment)
	}
	size := int64(spec.Max-spec.Start)/max(spec.Increment, 1) + 1
	for n := max(1, min(size/1000, maxSegment)); ; n = max(1, n/10) {
		block, err := space.Reserve(c.ctx(), n)
		switch {
		case errors.Is(err, firn.ErrExhausted) && n > 1:
			continue
		case err != nil:
			return segment{}, err
		case int64(block.Last()) > math.MaxInt64-overshoot*block.Increment:
			return segment{}, c.svc.Refuse(service.Exhausted, "counter %q is so near 2^63 that TinyID's client would overflow: use nextId", name)
		}
		return segmentOf(block), nil
	}
}

// failAsTinyID answers with status 200, unless the request could not be read. The
// Simple routes have no room for a cause, so it is also in a header.
func (c call) failAsTinyID(d dialect, status int, err error) {
	c.setHeader("Firn-Error", strconv.QuoteToASCII(err.Error()))
	failure := envelope[struct{}]{Code: tinySystemError, Message: err.Error()}
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		failure.Code, failure.Message = tinyBadToken, "token is error"
	}
	if _, unread := errors.AsType[statusError](err); unread {
		c.failAsSpring(status, err)
	} else if d == tinyIDSimple {
		_ = c.send(textType, nil)
	} else {
		_ = sendJSON(c, http.StatusOK, jsonType, failure)
	}
}
