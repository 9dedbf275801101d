package service

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/openset"
	"github.com/firnid/firn/internal/spaces"
	"github.com/firnid/firn/pattern"
)

// An OpenSpace issues a space's IDs. If the service has closed it for being unused,
// its methods open it again.
type OpenSpace struct {
	// Definition is the space as it was stored at opening.
	Definition firn.Space

	service *Service
	source  firn.Source
	label   string // what it is counted under: a member's family, so that each day or tenant adds no metric
	place   portion
}

func (sp *OpenSpace) isMember() bool { return sp.label != sp.Definition.Name }

// Max returns the largest ID that the space could ever give.
func (sp *OpenSpace) Max() firn.ID { return spaces.Max(&sp.Definition) }

// FitsJS reports whether every ID of the space is exact as a JavaScript number.
func (sp *OpenSpace) FitsJS() bool { return sp.Max() <= firn.MaxID53 }

// HasPattern reports whether the space's IDs are text, which only a [Batch] can write.
func (sp *OpenSpace) HasPattern() bool { return sp.Definition.Counter.Pattern != "" }

// LongestText returns the most bytes in a text of the space's pattern.
func (sp *OpenSpace) LongestText() (int, error) {
	d := &sp.Definition
	p, err := pattern.New(d.Counter.Pattern, d.Counter.Zone)
	if err != nil {
		return 0, sp.service.counted(err)
	}
	text, err := p.Format(pattern.Parts{Time: time.Now(), Member: d.Member, N: int64(d.Counter.Max)})
	return len(text), sp.service.counted(err)
}

// CheckIntegers refuses a caller that can neither take text nor give a key, if the space needs that.
func (sp *OpenSpace) CheckIntegers() error {
	if d := &sp.Definition; d.Counter.Zone != "" {
		return sp.service.Refuse(Invalid, "space %q has a date in its pattern, so its numbers repeat and only its text is unique: "+
			"ask for that with /v1/next/%[1]s, NEXT %[1]s or gRPC's Next", d.Name)
	}
	return sp.checkKey(nil)
}

// ParseKey reads the key of a [Request].
func (s *Service) ParseKey(text string) (*int64, error) {
	key, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, s.Refuse(Invalid, "the key is %.40q: give a whole number that fits the layout's key field", text)
	}
	return &key, nil
}

// checkKey refuses a key that is missing, surplus or out of range.
func (sp *OpenSpace) checkKey(key *int64) error {
	d := &sp.Definition
	switch field, keyed := d.Layout.Key(); {
	case !keyed && key != nil:
		return sp.service.Refuse(Invalid, "space %q has no key field: leave the key out", d.Name)
	case keyed && key == nil:
		return sp.service.Refuse(Invalid, "space %q needs a key from 0 to %d for its field %s: "+
			"ask with /v1/next/%[1]s?key=K, NEXT %[1]s KEY K or the field key of gRPC's Next", d.Name, field.Max(), field.Name)
	case keyed:
		if err := d.Layout.CheckKey(*key); err != nil {
			return sp.service.Refuse(Invalid, "space %q: %w", d.Name, err)
		}
	}
	return nil
}

// Next returns one ID as an integer.
func (sp *OpenSpace) Next(ctx context.Context) (id firn.ID, err error) {
	wait := limitWait(ctx)
	defer wait.end()
	if id, err = sp.source.Next(wait); err != nil {
		if unsuited := sp.CheckIntegers(); unsuited != nil {
			return 0, unsuited
		}
		err = sp.retry(wait, err, func(source firn.Source) (err error) {
			id, err = source.Next(wait)
			return err
		})
		return id, sp.service.counted(err)
	}
	return id, nil
}

// Reserve returns an unbroken block of a counter's numbers. Since a block takes
// no memory, n is limited only to keep a slip from using a counter up.
func (sp *OpenSpace) Reserve(ctx context.Context, n int64) (block firn.Block, err error) {
	switch d := &sp.Definition; {
	case n < 1 || n > MaxBlock:
		return block, sp.service.Refuse(Invalid, "a block has 1 to %d numbers, not %d", MaxBlock, n)
	case d.Kind() != firn.KindCounter || d.Counter.Shuffled:
		return block, sp.service.Refuse(Invalid, "space %q has no unbroken blocks, as it is not a plain or ordered counter: ask for a list of IDs", d.Name)
	}
	if err := sp.CheckIntegers(); err != nil {
		return block, err
	}
	wait := limitWait(ctx)
	defer wait.end()
	reserve := func(source firn.Source) (err error) {
		block, err = source.(*firn.Counter).Reserve(wait, n)
		return err
	}
	err = sp.retry(wait, reserve(sp.source), reserve)
	return block, sp.service.counted(err)
}

// retry passes err on, unless it says that the space was closed: then it does
// the call again on the space's successor.
func (sp *OpenSpace) retry(ctx context.Context, err error, call func(firn.Source) error) error {
	return openset.Retry(err, func() (firn.Source, error) {
		successor, err := sp.service.await(ctx, sp.place.token, sp.Definition.Name)
		if err != nil {
			return nil, err
		}
		if d, was := &successor.Definition, &sp.Definition; d.Counter != was.Counter || d.Layout != was.Layout {
			return nil, fmt.Errorf("space %q has had its definition replaced in the store: find out why, then connect again", d.Name)
		}
		return successor.source, nil
	}, call)
}
