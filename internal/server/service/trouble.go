package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

const (
	// One survey reads the slots of snowflakesInTurn snowflakes. A turn is longer
	// than the page's interval, so that the page sees each.
	snowflakesInTurn = 16
	turnLength       = 3 * time.Second
	// A counter is nearly used up with less than this fraction left.
	nearlyUsedUp = 10
)

// A Problem is a way in which a space is in trouble.
type Problem string

// The problems.
const (
	Unreadable    Problem = "unreadable"
	WentBack      Problem = "rewound"
	SlotInFuture  Problem = "slot in the future"
	CannotReserve Problem = "cannot reserve"
	UsedUp        Problem = "used up"
	NearlyUsedUp  Problem = "nearly used up"
	LayoutEnding  Problem = "layout near its end"
)

func (p Problem) rank() int {
	return slices.Index([]Problem{Unreadable, WentBack, SlotInFuture, CannotReserve, UsedUp, NearlyUsedUp, LayoutEnding}, p)
}

// A Trouble is what is wrong with one space. The zero Trouble is none.
type Trouble struct {
	Name    string  `json:"name"`
	Problem Problem `json:"problem"`
	Detail  string  `json:"detail"`           // the cause, and the way out
	InSlots bool    `json:"inSlots,omitzero"` // whether it shows only when the space's slots are read
}

// A Survey is the spaces in trouble, and how far the search for them went.
type Survey struct {
	Spaces     []Trouble `json:"spaces"`      // the worst first
	Snowflakes int       `json:"slotsToRead"` // how many there are
	SlotsRead  []string  `json:"slotsRead"`   // those whose slots were read this time
	PartlyRead []string  `json:"partlyRead"`  // families with more members than were read
}

// Survey looks for trouble in the spaces that the caller may use: in those that List
// has shown it, the rest of the store's overview, those that are open here, and a few
// snowflakes' slots, which take turns. What the store has not given when ctx ends
// is left out.
func (s *Service) Survey(ctx context.Context, access *Access, shown []firn.Space) Survey {
	survey := Survey{SlotsRead: []string{}, PartlyRead: []string{}}
	found := map[string]Trouble{}
	add := func(t Trouble) { // the store's word comes first, as it explains why reserving fails
		if _, has := found[t.Name]; !has && t.Problem != "" {
			found[t.Name] = t
		}
	}
	listed, _ := s.directory.list(ctx) // List gives the error
	now := time.Now()
	var snowflakes []string
	var warnings []Trouble
	rewound := map[string]bool{} // after a restore every member refuses, and the family says so for all
	for _, space := range byName(slices.Concat(shown, listed)) {
		if !access.Allows(space.Name) || rewound[space.MemberOf] {
			continue
		}
		switch {
		case space.Kind() == firn.KindSnowflake:
			snowflakes = append(snowflakes, space.Name)
		case space.Partial:
			survey.PartlyRead = append(survey.PartlyRead, space.Name)
		}
		if space.Family && space.Rewound {
			rewound[space.Name] = true
		}
		if space.Period != "" && space.Period != spaces.PeriodAround(space.Counter, now).Name {
			continue // it was read just before its count restarted
		}
		add(storedTrouble(space, now))
		if t := nearEnd(space, now); t.Problem != "" {
			warnings = append(warnings, t)
		}
	}
	survey.Snowflakes = len(snowflakes)
	for _, t := range s.readSlots(ctx, inTurn(snowflakes, now)) {
		survey.SlotsRead = append(survey.SlotsRead, t.Name)
		add(t)
	}
	for _, space := range s.spaces() {
		if access.Allows(space.Definition.Name) && !rewound[space.label] {
			add(space.trouble(now))
		}
	}
	for _, t := range warnings {
		add(t)
	}
	survey.Spaces = slices.AppendSeq([]Trouble{}, maps.Values(found))
	slices.SortFunc(survey.Spaces, func(a, b Trouble) int {
		return cmp.Or(a.Problem.rank()-b.Problem.rank(), strings.Compare(a.Name, b.Name))
	})
	return survey
}

// TryWrite reports whether the store took a write that changes nothing, about a
// second ago. [Service.Ready] tries that only once the reserves are gone.
func (s *Service) TryWrite(ctx context.Context) error {
	_, err := s.probe.recent(ctx, "", s.tryStore)
	return err
}

func trouble(name string, problem Problem, detail string) Trouble {
	return Trouble{Name: spaces.Printable(name), Problem: problem, Detail: spaces.Printable(detail)}
}

// storedTrouble says why a space refuses, by its record.
func storedTrouble(space firn.Space, now time.Time) Trouble {
	switch {
	case space.Kind() == firn.KindSnowflake && !now.Before(space.Layout.End()):
		return trouble(space.Name, UsedUp, "its layout ended at "+spaces.FormatTime(space.Layout.End())+": go on in a new space")
	case !space.InTrouble():
		return Trouble{}
	case space.Err != nil:
		return trouble(space.Name, Unreadable, space.Err.Error())
	case space.Rewound:
		return trouble(space.Name, WentBack, spaces.StatusOf(space, now).Remedy)
	case space.Counter.Zone != "":
		return trouble(space.Name, UsedUp, fmt.Sprintf("every number of this period is reserved, up to its max of %d: the count restarts at %s, and a new space can have a wider {n}",
			space.Counter.Max, spaces.FormatTime(spaces.PeriodAround(space.Counter, now).Until)))
	}
	return trouble(space.Name, UsedUp, fmt.Sprintf("every number up to its max of %d is reserved: go on in a new space", space.Counter.Max))
}

// nearEnd warns of a space that will refuse.
func nearEnd(space firn.Space, now time.Time) Trouble {
	switch size := space.Taken + space.Left; {
	case space.Kind() == firn.KindSnowflake && space.Layout.End().Before(now.AddDate(1, 0, 0)):
		return trouble(space.Name, LayoutEnding, "it ends at "+spaces.FormatTime(space.Layout.End())+": plan a new space")
	case space.Kind() == firn.KindCounter && space.Counter.Zone != "":
		return periodNearEnd(space, now)
	case space.Kind() == firn.KindCounter && space.Left < size/nearlyUsedUp:
		return trouble(space.Name, NearlyUsedUp, fmt.Sprintf("%d of its %d numbers are left: plan a new space", space.Left, size))
	}
	return Trouble{}
}

// periodNearEnd warns of a period that, at its pace so far, runs out before the count
// restarts. Half must be gone, or a burst just after midnight would set the pace.
func periodNearEnd(space firn.Space, now time.Time) Trouble {
	period := spaces.PeriodAround(space.Counter, now)
	if space.Taken < space.Left || float64(space.Left)*now.Sub(period.From).Seconds() >= float64(space.Taken)*period.Until.Sub(now).Seconds() {
		return Trouble{}
	}
	return trouble(space.Name, NearlyUsedUp, fmt.Sprintf("%d of this period's %d numbers are left, which at its pace so far will not last until the count restarts at %s: plan a new space with a wider {n}",
		space.Left, space.Taken+space.Left, spaces.FormatTime(period.Until)))
}

// trouble says what is wrong with an open space, without the store.
func (sp *OpenSpace) trouble(now time.Time) Trouble {
	space, status := sp.Definition, sp.source.Status()
	switch {
	case len(status.FutureSlots) > 0:
		return trouble(space.Name, SlotInFuture, fmt.Sprintf(`a wrong clock left %d of its slots in the future: set the clock right, then see "firn reclaim %s"`, len(status.FutureSlots), space.Name))
	case errors.Is(status.Err, firn.ErrRetired), errors.Is(status.Err, firn.ErrClosed):
		return Trouble{}
	case errors.Is(status.Err, firn.ErrExhausted):
		return trouble(space.Name, UsedUp, status.Err.Error())
	case status.Err != nil:
		return trouble(space.Name, CannotReserve, status.Err.Error())
	case space.Counter.Zone != "" && status.Left == 0: // nothing is known of this period, and Definition may be of another
		return Trouble{}
	case status.Issued > 0, space.Counter.Zone != "": // Left is known only after a write
		space.Taken, space.Left = space.Taken+space.Left-status.Left, status.Left
	}
	return nearEnd(space, now)
}

// inTurn returns the names whose turn it is.
func inTurn(names []string, now time.Time) []string {
	turns := slices.Collect(slices.Chunk(names, snowflakesInTurn))
	if len(turns) == 0 {
		return nil
	}
	return turns[now.UnixMilli()/turnLength.Milliseconds()%int64(len(turns))]
}

// readSlots returns a Trouble for each snowflake whose slots the store gave. One that is well has only a Name.
func (s *Service) readSlots(ctx context.Context, names []string) []Trouble {
	read := make([]Trouble, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			status, err := s.inspections.recent(ctx, name, func(ctx context.Context) (spaces.Status, error) {
				return spaces.Inspect(ctx, s.store, name)
			})
			switch {
			case err != nil && KindOf(err) != Failed:
				return
			case err != nil:
				read[i] = trouble(name, Unreadable, err.Error())
			case status.SnowflakeStatus != nil && status.Future > 0:
				read[i] = trouble(name, SlotInFuture, status.Remedy)
			}
			read[i].Name, read[i].InSlots = name, true
		})
	}
	wg.Wait()
	return slices.DeleteFunc(read, func(t Trouble) bool { return t.Name == "" })
}
