//go:build unix

// Command drill draws IDs from real firn processes on real stores while it kills
// and pauses the processes, kills the store and damages the network. With -events
// it stages failovers, restores and a move instead. It fails if any ID repeats, or
// an event breaks one of its promises.
//
//	go run ./internal/drill                      # every store
//	go run ./internal/drill -time 2m postgres    # some of them, for longer
//	go run ./internal/drill -events .            # every event
//	go run ./internal/drill -events 'redis|move' # those whose names match
//
// The stores are throwaway servers on loopback. See package testserver.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "drill:", err)
		os.Exit(1)
	}
}

func run() error {
	var p plan
	flag.DurationVar(&p.duration, "time", 30*time.Second, "how long to drill each store")
	flag.IntVar(&p.rate, "rate", 1_000_000, "the most IDs to read from one process in a second")
	flag.Uint64Var(&p.seed, "seed", 1, "the seed of the faults' schedule")
	flag.StringVar((*string)(&p.firn), "firn", "", "drill the command at this `path`, and not this checkout's")
	pattern := flag.String("events", "", "stage the events whose names match this `regexp`")
	parallel := flag.Int("parallel", 4, "how many events to stage at once")
	flag.Parse()

	if p.firn == "" {
		dir, err := os.MkdirTemp("", "firn-drill")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if p.firn, err = build(dir); err != nil {
			return err
		}
	}
	switch {
	case *pattern != "":
		return stageAll(*pattern, p.firn, *parallel)
	case flag.NArg() > 0:
		return drillAll(flag.Args(), p)
	}
	return drillAll(storeNames(), p)
}

func drillAll(names []string, p plan) error {
	fmt.Println("| store | IDs | processes | killed | paused | store killed | network faults | repeats | longest stall | of ordered counters |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|")
	var failure error
	for _, name := range names {
		r, err := drill(name, p)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Printf("| %s | %d | %d | %d | %d | %d | %d | %d | %v | %v |\n", name, r.ids, r.processes, r.kills, r.pauses,
			r.storeKills, r.networkFaults, r.repeats, r.stall.Round(time.Millisecond), r.orderedStall.Round(time.Millisecond))
		failure = cmp.Or(failure, r.check())
	}
	return failure
}

// stageAll prints a row for each event as it ends.
func stageAll(pattern string, firn program, parallel int) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(events(), func(e event) bool { return !wanted.MatchString(e.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("no event's name matches %q: -events . stages them all", pattern)
	}
	fmt.Println(outcomeHeader)
	failures := make([]error, len(chosen))
	var group errgroup.Group
	group.SetLimit(max(parallel, 1))
	for i, e := range chosen {
		group.Go(func() error {
			o, err := e.stage(firn)
			fmt.Println(o.row(e.name))
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", e.name, err)
			}
			return nil
		})
	}
	return errors.Join(append(failures, group.Wait())...)
}
