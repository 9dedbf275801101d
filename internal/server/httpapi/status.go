package httpapi

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/spaces"
)

const (
	// maxListed is the most entries that each list of one overview has.
	maxListed = 1000
	// listWait is how long an overview waits for the store, before it goes out without.
	listWait = 2 * time.Second
)

// An overview is this server's usage beside the stored spaces, both sorted by name.
type overview struct {
	Time       string            `json:"time"`
	Era        *spaces.EraStatus `json:"era,omitzero"`
	Usage      []usage           `json:"usage"`
	Spaces     []listedSpace     `json:"spaces"`
	StoreError string            `json:"storeError,omitzero"` // why Spaces is empty
	After      string            `json:"after,omitzero"`      // where the next page starts, if there is one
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

// A listedSpace hides the fields that a listing does not read.
type listedSpace struct {
	spaces.Status
	Held  struct{} `json:"held,omitzero"`
	Slots struct{} `json:"slots,omitzero"`
}

func (c call) status() error {
	ctx, cancel := context.WithTimeout(c.ctx(), listWait)
	defer cancel()
	stored, err := c.svc.List(ctx, c.access)
	now, after := time.Now(), c.params.Get("after")
	o := overview{Time: spaces.FormatTime(now), Era: spaces.EraStatusOf(c.svc.Era()), Usage: []usage{}, Spaces: []listedSpace{}}
	if err != nil {
		o.StoreError = err.Error()
	}
	stored, used := spaces.WithoutMembers(stored), c.svc.Usage(c.access)
	var names []string
	for _, space := range stored {
		names = append(names, space.Name)
	}
	for _, u := range used {
		names = append(names, u.Space)
	}
	o.After = pageEnd(names, after)
	onPage := func(name string) bool { return name > after && (o.After == "" || name <= o.After) }
	for _, space := range stored {
		if onPage(space.Name) {
			o.Spaces = append(o.Spaces, listedSpace{Status: spaces.StatusOf(space, now)})
		}
	}
	for _, u := range used {
		if onPage(u.Space) {
			o.Usage = append(o.Usage, usageOf(u))
		}
	}
	return sendJSON(c, http.StatusOK, jsonType, o)
}

// pageEnd returns the last name of the page that follows after, or "" if that page is the last.
func pageEnd(names []string, after string) string {
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after })
	slices.Sort(names)
	if names = slices.Compact(names); len(names) <= maxListed {
		return ""
	}
	return names[maxListed-1]
}

func (c call) spaceStatus() error {
	status, err := c.svc.Inspect(c.ctx(), c.access, c.value)
	if err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, jsonType, status)
}
