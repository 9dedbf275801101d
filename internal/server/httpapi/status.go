package httpapi

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/spaces"
)

const (
	// maxListed is the most entries that each list of one overview has.
	maxListed = 1000
	// maxFound is the most names that a page of a search covers, and the most spaces in trouble that are listed.
	maxFound = 100
	// listWait is how long an overview waits for the store, before it goes out without.
	// The read goes on, so a later overview has it.
	listWait = 2 * time.Second
)

// An overview is this server's usage beside the stored spaces, both sorted by name.
type overview struct {
	Time        string            `json:"time"`
	Era         *spaces.EraStatus `json:"era,omitzero"`
	NotReady    string            `json:"notReady,omitzero"`
	Trouble     trouble           `json:"trouble"`
	Usage       []usage           `json:"usage"`
	MemberUsage []usage           `json:"memberUsage"`
	Spaces      []listedSpace     `json:"spaces"`
	StoreError  string            `json:"storeError,omitzero"` // why Spaces is empty
	StoreState  string            `json:"storeState,omitzero"` // the kind of that error
	WriteError  string            `json:"writeError,omitzero"` // why a trial write failed
	WriteState  string            `json:"writeState,omitzero"`
	After       string            `json:"after,omitzero"` // where the next page starts, if there is one
}

// A trouble is about all the caller's spaces, whatever the page.
type trouble struct {
	Count int `json:"count"`
	service.Survey
}

// A usage is a [service.Usage] in JSON.
type usage struct {
	Name            string    `json:"name"`
	Kind            firn.Kind `json:"kind"`
	Open            int       `json:"open"`
	Issued          uint64    `json:"issued,string"`
	HoldLeftSeconds float64   `json:"holdLeftSeconds"`
	LeadSeconds     float64   `json:"leadSeconds"`
	Slots           []string  `json:"slots"`
	Stock           uint64    `json:"stock,string"`
	Waits           uint64    `json:"waits,string"`
	StoreErrors     uint64    `json:"storeErrors,string"`
	Rewinds         uint64    `json:"rewinds,string"`
	ClockSteps      uint64    `json:"clockSteps,string"`
	Error           string    `json:"error,omitzero"`
}

func usageOf(u service.Usage) usage {
	shown := usage{
		Name: u.Space, Kind: u.Kind, Open: u.Open, Issued: u.Issued,
		HoldLeftSeconds: u.HoldLeft.Seconds(), LeadSeconds: u.Lead.Seconds(), Slots: []string{}, Stock: u.Stock,
		Waits: u.Waits, StoreErrors: u.StoreErrors, Rewinds: u.Rewinds, ClockSteps: u.ClockSteps,
	}
	for _, slot := range u.Slots {
		shown.Slots = append(shown.Slots, strconv.FormatInt(slot, 10))
	}
	if u.Err != nil {
		shown.Error = u.Err.Error()
	}
	return shown
}

// A shownSpace is a space's status, and for a dated counter when its period ends.
type shownSpace struct {
	spaces.Status
	Restarts string `json:"restarts,omitzero"`
}

func show(status spaces.Status, now time.Time) shownSpace {
	shown := shownSpace{Status: status}
	if status.CounterStatus != nil && status.Zone != "" {
		period := spaces.PeriodAround(status.CounterSpec, now)
		shown.Restarts = spaces.FormatTime(period.Until)
		if status.Period != "" && status.Period < period.Name { // it was read just before the restart
			shown.Restarts = spaces.FormatTime(period.From)
		}
	}
	return shown
}

// A listedSpace hides the fields that a listing does not read.
type listedSpace struct {
	shownSpace
	Held  struct{} `json:"held,omitzero"`
	Slots struct{} `json:"slots,omitzero"`
}

// A cursor is where a page starts: after a name, and in a search under a prefix.
type cursor struct {
	prefix, after string
}

func (at cursor) covers(name string) bool {
	return name > at.after && strings.HasPrefix(name, at.prefix)
}

// last returns the last name of the page at this cursor, or "" if no page follows.
func (at cursor) last(names []string) string {
	size := maxListed
	if at.prefix != "" {
		size = maxFound
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !at.covers(name) })
	slices.Sort(names)
	if names = slices.Compact(names); len(names) <= size {
		return ""
	}
	return names[size-1]
}

func (c call) status() error {
	at, asked := cursor{c.params.Get("prefix"), c.params.Get("after")}, c.ctx()
	if at.prefix != "" && at.after != "" && spacename.CheckOrFamily(at.after) != nil {
		return c.invalid("after is not a space's name: leave it out, or give the after of an earlier answer")
	}
	ctx, cancel := context.WithTimeout(asked, listWait)
	defer cancel()
	var o overview
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := c.svc.Ready(ctx); err != nil && ctx.Err() == nil {
			o.NotReady = err.Error()
		}
	})
	wg.Go(func() {
		if err := c.svc.TryWrite(ctx); err != nil {
			o.WriteError, o.WriteState = err.Error(), storeState(err)
		}
	})
	stored, err := c.svc.List(ctx, c.access)
	o.Trouble.Survey = c.svc.Survey(ctx, c.access, stored)
	// Members in trouble have their own list.
	stored = slices.DeleteFunc(stored, func(space firn.Space) bool { return space.MemberOf != "" && c.access.Allows(space.MemberOf) })
	if err == nil && at.prefix != "" {
		stored, err = c.search(asked, at)
	}
	if err != nil {
		o.StoreError, o.StoreState = err.Error(), storeState(err)
	}
	wg.Wait()
	o.Trouble.Count = len(o.Trouble.Spaces)
	o.Trouble.Spaces = o.Trouble.Spaces[:min(o.Trouble.Count, maxFound)]
	c.fillPage(&o, at, stored)
	return sendJSON(c, http.StatusOK, jsonType, o)
}

// search returns over a page of the spaces at a cursor, or all that there are. No other
// caller shares its reads, so it has to wait for a slow store itself.
func (c call) search(ctx context.Context, at cursor) (found []firn.Space, err error) {
	ctx, cancel := context.WithTimeout(ctx, service.MaxWait-listWait)
	defer cancel()
	for more := true; more; more = at.after != "" && len(found) <= maxFound { // retired names leave a page short
		var page []firn.Space
		if page, at.after, err = c.svc.Members(ctx, c.access, at.prefix, at.after, maxFound+1); err != nil {
			return nil, err
		}
		found = append(found, page...)
	}
	return found, nil
}

func storeState(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "slow"
	case service.KindOf(err) == service.Failed:
		return "unreadable"
	}
	return "down"
}

// fillPage gives an overview the stored spaces and the usage at a cursor.
func (c call) fillPage(o *overview, at cursor, stored []firn.Space) {
	names := map[string]bool{}
	for _, space := range stored {
		names[space.Name] = true
	}
	used := c.svc.Usage(c.access)
	members := c.svc.MemberUsage(c.access, func(name, family string) bool {
		return at.covers(name) && (names[name] || at.prefix != "" || !c.access.Allows(family))
	})
	for _, u := range slices.Concat(used, members) {
		names[u.Space] = true
	}
	last := at.last(slices.Collect(maps.Keys(names)))
	onPage := func(name string) bool { return at.covers(name) && (last == "" || name <= last) }
	usageOnPage := func(all []service.Usage) []usage {
		shown := []usage{}
		for _, u := range all {
			if onPage(u.Space) {
				shown = append(shown, usageOf(u))
			}
		}
		return shown
	}
	now := time.Now()
	o.Time, o.Era, o.After = spaces.FormatTime(now), spaces.EraStatusOf(c.svc.Era()), last
	o.Usage, o.MemberUsage, o.Spaces = usageOnPage(used), usageOnPage(members), []listedSpace{}
	for _, space := range stored {
		if onPage(space.Name) {
			o.Spaces = append(o.Spaces, listedSpace{shownSpace: show(spaces.StatusOf(space, now), now)})
		}
	}
}

func (c call) spaceStatus() error {
	status, err := c.svc.Inspect(c.ctx(), c.access, c.value)
	if err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, jsonType, show(status, time.Now()))
}
