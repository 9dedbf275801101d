package sim

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firnid/firn"
)

// The scripts in this file aim at rules that random seeds seldom put to the test.

// aim runs a script on a site with a replica, in a few worlds.
func aim(t *testing.T, plan func(*site) (script func(dice))) {
	t.Helper()
	for seed := uint64(1); seed <= 8 && !t.Failed(); seed++ {
		w := simulate(t, seed, func(w *world) {
			s := newSite(w, firn.LossyFailover)
			s.first.rebuilds = false
			s.direct(plan(s))
		})
		if w.failed() {
			t.Error(w.report(w.failure))
		}
	}
}

// lose causes an upheaval that loses the writes after a point in time.
func (s *site) lose(d dice, after time.Duration, u upheaval) {
	u.lag = s.w.now() - after
	s.operator.note(s.cluster().strike(d, u, 0))
}

// takeAll has a new process take all the numbers that it can get at once, up to most.
func (s *site) takeAll(d dice, c *tally, most int) {
	h := s.cluster().newHost(d, "taker")
	counter, err := c.open(h, 0, commandLimit)
	if err != nil {
		h.failf("%v", err)
		return
	}
	defer counter.Close()
	for n := 0; n < most && err == nil; n += 5 {
		if _, err = c.draw(h, counter, 5, time.Second); n == 0 && err != nil {
			h.failf("%v", err)
		}
	}
}

// sprint has a new process take all the snowflakes that it can get at once, and crash.
func (s *site) sprint(d dice, opts firn.Options) {
	c := s.startWith(d, "sprinter", opts, s.w.now()+15*time.Minute)
	defer c.kill()
	c.sprint()
}

func (c *client) sprint() {
	if c.gen == nil {
		return
	}
	if _, err := c.site.drawSnowflakes(c.host, c.gen, 10_000, time.Second); err != nil {
		c.site.checkError(c.host, err)
	}
}

func TestDoubtOutlivesASurvivorsMemoryOfARecovery(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addCounter("ordered", false)
		return func(d dice) {
			h, watcher := s.watch(d)
			defer watcher.Close()
			s.lose(d, setUp, upheaval{data: true})
			s.operator.recover()
			time.Sleep(10 * time.Second)
			h.killed.Store(true)
			s.lose(d, setUp, upheaval{data: true})
			s.operator.checkRefusal()
			h.killed.Store(false)
			time.Sleep(10 * time.Second)
			s.operator.checkRefusal()
		}
	})
}

func TestFailoverThatLosesTheHealingAfterARecovery(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		c := s.addCounter("ordered", false)
		return func(d dice) {
			s.takeAll(d, c, 5)
			s.lose(d, s.w.now(), upheaval{data: true})
			s.operator.recover()
			recovered := s.w.now()
			s.takeAll(d, c, 1000)
			s.lose(d, recovered, upheaval{server: true})
			s.takeAll(d, c, 1000)
		}
	})
}

func TestMemberLostADayAfterAFailover(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		c := s.addCounter("ordered", true)
		return func(d dice) {
			s.lose(d, s.w.now(), upheaval{server: true})
			s.takeAll(d, &tally{name: "ordered:0", ledger: newLedger()}, 5)
			s.w.sleepUntil(24*time.Hour - 30*time.Second)
			_, watcher := s.watch(d)
			defer watcher.Close()
			time.Sleep(10 * time.Second)
			before := s.w.now()
			s.takeAll(d, c, 1000)
			time.Sleep(time.Minute)
			s.lose(d, before, upheaval{server: true})
			s.takeAll(d, c, 1000)
		}
	})
}

func TestSurvivorThatNeverWrotePutsBackItsCounter(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addCounter("ordered", true)
		return func(d dice) {
			time.Sleep(time.Second)
			late := s.addCounter("ordered", false)
			s.operator.must("create", func(ctx context.Context, h *host) error { return firn.CreateCounter(ctx, h, late.name, late.spec) })
			survivor := s.start(d, "survivor", commandLimit)
			defer survivor.close()
			s.lose(d, setUp, upheaval{server: true})
			survivor.draw(1, 0, s.w.now()+resumeLimit)
		}
	})
}

// A host whose clock is ahead of the store's must not take the floor to be higher than others do.
func TestFloorsOfTwoFailoversWithSkewedClocks(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.w.goodClocks, s.first.newest().offset = true, 0
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			s.lose(d, s.w.now(), upheaval{server: true})
			fast := s.first.newHost(d, "fast")
			fast.clock = clock{{0, skew}}
			watcher := firn.WatchEra(fast, fast.log())
			time.Sleep(time.Second)
			began := s.w.now()
			g, err := s.openGenerator(fast, firn.Options{MaxLead: time.Hour, MinHold: time.Minute}, commandLimit)
			watcher.Close()
			if err != nil {
				fast.failf("%v", err)
				return
			}
			c := &client{host: fast, site: s, gen: g}
			c.sprint()
			c.kill()
			s.lose(d, began, upheaval{server: true})
			s.sprint(d, firn.Options{})
		}
	})
}

// The generator that starts at one floor has run past it by the second restore.
func TestTwoRestoresInARow(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.kind = firn.NoReplica
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			s.lose(d, setUp, upheaval{data: true})
			_, watcher := s.watch(d)
			time.Sleep(time.Second)
			backup := s.w.now()
			watcher.Close()
			s.sprint(d, firn.Options{MaxLead: 5 * time.Minute, MinHold: 5 * time.Minute})
			for range 2 { // the same backup again
				time.Sleep(10 * time.Second)
				s.lose(d, backup, upheaval{data: true})
				s.sprint(d, firn.Options{})
			}
		}
	})
}

// Floors must not add up over a store's life.
func TestRestoresFarApart(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.kind = pick(s.w.dice, firn.NoFailover, firn.NoReplica)
		s.addSnowflake(8, time.Second)
		return func(d dice) {
			for range 6 {
				c := s.start(d, "next", s.w.now()+resumeLimit)
				c.draw(1, 11*time.Minute, 0)
				c.close()
				time.Sleep(time.Hour)
				s.start(d, "later", s.w.now()+resumeLimit).close()
				s.lose(d, s.w.now(), upheaval{data: true})
			}
		}
	})
}

func TestRestoreUnderAFloorThatIsAhead(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.kind = firn.NoReplica
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			s.operator.raiseFloor(time.Hour)
			for range 3 {
				_, watcher := s.watch(d)
				time.Sleep(time.Second)
				watcher.Close()
				backup := s.w.now()
				c := s.startWith(d, "busy", firn.Options{MaxLead: time.Minute, MinHold: time.Minute}, backup+resumeLimit)
				c.work(backup+3*time.Minute, c.sprint)
				c.kill()
				s.lose(d, backup, upheaval{data: true})
			}
		}
	})
}

func TestRestoreAfterALongLeadOrHold(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.kind = firn.NoReplica
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			opts := firn.Options{MaxLead: time.Hour, MinHold: pick(d, 10*time.Minute, time.Hour)}
			s.startWith(d, "early", opts, commandLimit).close()
			backup := s.w.now()
			c := s.startWith(d, "greedy", opts, commandLimit)
			for range 8 {
				c.sprint()
			}
			c.kill()
			s.lose(d, backup, upheaval{data: true})
			s.sprint(d, firn.Options{})
		}
	})
}

func TestPinnedGeneratorResumesInTime(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			s.sprint(d, firn.Options{MinHold: 40 * time.Second})
			s.lose(d, s.w.now(), upheaval{server: true})
			s.start(d, "next", s.w.now()+resumeLimit).close()
		}
	})
}

// backfillAt gives IDs to as many rows as fit one slot in the tick of a point in time.
func (s *site) backfillAt(at time.Duration) error {
	return s.operator.try("backfill", func(ctx context.Context, h *host) error {
		return s.backfillRows(ctx, h, at, at)
	})
}

func TestBackfillKeepsOutOfWhatWasLost(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.kind = pick(s.w.dice, firn.LossyFailover, firn.NoFailover)
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			s.sprint(d, firn.Options{MaxLead: time.Minute})
			s.lose(d, setUp, upheaval{server: true})
			if s.first.kind == firn.NoFailover {
				s.operator.recover()
			}
			_, watcher := s.watch(d)
			time.Sleep(time.Second)
			watcher.Close()
			time.Sleep(time.Hour)
			if err := s.backfillAt(5 * time.Second); err == nil || !strings.Contains(err.Error(), "lost") {
				s.w.failf("a backfill of the time that was lost gave %v", err)
			}
			if err := errors.Join(s.backfillAt(-time.Minute), s.backfillAt(30*time.Minute)); err != nil {
				s.w.failf("%v", err)
			}
		}
	})
}

func TestMoveAgainAfterTheTargetLostItsOpening(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		c, target := s.addCounter("ordered", false), newCluster(s.w, "new", firn.LossyFailover)
		return func(d dice) {
			s.operator.move(d, target)
			target.mu.Lock()
			opening := slices.IndexFunc(target.newest().log, func(e entry) bool { return e.key == eraKey && !strings.Contains(e.value, "filling") })
			opened := target.newest().log[opening].at
			target.mu.Unlock()
			s.takeAll(d, c, 1000)
			s.lose(d, opened-1, upheaval{server: true})
			_, watcher := s.watch(d)
			defer watcher.Close()
			time.Sleep(resumeLimit)
			s.moved.Store(nil)
			s.operator.move(d, target)
			s.takeAll(d, c, 1000)
		}
	})
}

func TestLostMemberOfARetiredFamilyStaysRetired(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		c := s.addCounter("ordered", true)
		return func(d dice) {
			survivor := s.start(d, "survivor", commandLimit)
			defer survivor.close()
			survivor.killed.Store(true)
			s.lose(d, setUp, upheaval{server: true})
			s.operator.must("retire", func(ctx context.Context, h *host) error { return firn.Retire(ctx, h, c.declared) })
			survivor.killed.Store(false)
			if _, err := c.draw(survivor.host, survivor.counters[0], 1, resumeLimit); !errors.Is(err, firn.ErrRetired) {
				s.w.failf("a member of a retired family gave %v", err)
			}
		}
	})
}

// The survivor's reach is far up, since it once asked for too many.
func TestMemberLostInTwoFailovers(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		c := s.addCounter("ordered", true)
		return func(d dice) {
			survivor := s.start(d, "survivor", commandLimit)
			survivor.draw(1, 0, 0)
			if _, err := c.draw(survivor.host, survivor.counters[0], s.slack, time.Second); err == nil {
				s.w.failf("got more than the slack at once")
			}
			survivor.draw(1, 0, 0)
			s.lose(d, setUp, upheaval{server: true})
			time.Sleep(10 * time.Second)
			began := s.w.now()
			survivor.draw(s.slack/2, 0, began+resumeLimit)
			survivor.kill()
			s.lose(d, began, upheaval{server: true})
			s.takeAll(d, c, 1000)
		}
	})
}

func TestDumpLoadedIntoAnotherLosslessServer(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.kind = firn.LosslessFailover
		c := s.addCounter("ordered", false)
		return func(d dice) {
			s.takeAll(d, c, 5)
			s.lose(d, setUp, upheaval{server: true, data: true})
			s.operator.checkRefusal()
		}
	})
}

// A blinker fails one read, and then finds no member twice, as if those reads
// had gone to a new primary and all else to the old one.
type blinker struct {
	*host
	key    string
	blinks atomic.Int32
}

func (b *blinker) Get(ctx context.Context, key string) ([]byte, error) {
	if key == b.key && b.blinks.CompareAndSwap(3, 2) {
		return nil, errNoAnswer
	}
	if key == b.key && (b.blinks.CompareAndSwap(2, 1) || b.blinks.CompareAndSwap(1, 0)) {
		return nil, nil
	}
	return b.host.Get(ctx, key)
}

func TestMemberThatOnlyTheNewPrimaryLacks(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.kind = pick(s.w.dice, firn.LossyFailover, firn.NoReplica)
		c := s.addCounter("ordered", true)
		return func(d dice) {
			s.takeAll(d, c, 5)
			for range 2 { // until opening has nothing to write
				s.start(d, "opener", commandLimit).close()
			}
			b := &blinker{host: s.first.newHost(d, "blinker"), key: "space/" + c.name}
			counter, err := firn.OpenCounter(context.Background(), b, c.name, firn.CounterOptions{Logger: b.log()})
			if err == nil {
				defer counter.Close()
				b.blinks.Store(3)
				time.Sleep(35 * time.Second) // an idle counter reads its record every 30 s
				_, err = c.draw(b.host, counter, 1, commandLimit)
			}
			if err != nil || b.blinks.Load() != 0 {
				b.failf("got %v, with %d blinks left", err, b.blinks.Load())
			}
		}
	})
}

// A replica may have the give-back, and none of the renewals after it.
func TestGiveBackUnsettlesAMark(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addSnowflake(2, time.Second)
		return func(d dice) {
			long := s.startWith(d, "long", firn.Options{MaxLead: time.Hour}, commandLimit)
			time.Sleep(warm)
			crowd := s.start(d, "crowd", warm+commandLimit)
			time.Sleep(40 * time.Second)
			shortened := s.w.now()
			for range 20 {
				long.sprint()
			}
			pin := map[string]int64{"worker": long.gen.Status().Slots[0]}
			long.kill()
			crowd.kill()
			s.lose(d, shortened, upheaval{server: true})
			s.sprint(d, firn.Options{Pin: pin})
		}
	})
}

// A holder that is cut off goes on for its whole hold, which the backup does not show.
func TestRestoreUnderAHolderThatIsCutOff(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.kind = firn.NoReplica
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			old := s.startWith(d, "old", firn.Options{MinHold: 10 * time.Minute}, commandLimit)
			defer old.close()
			old.killed.Store(true)
			s.lose(d, setUp, upheaval{data: true})
			s.sprint(d, firn.Options{})
			for range 10 * 60 {
				time.Sleep(time.Second)
				old.sprint()
			}
		}
	})
}

// The old primary gives the slot to another while its holder is cut off. On the
// new one the record is still the holder's own.
func TestHolderLeavesASlotBelowTheFloor(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			opts := firn.Options{MaxLead: time.Minute}
			holder := s.startWith(d, "holder", opts, commandLimit)
			defer holder.close()
			holder.killed.Store(true)
			silent := s.w.now()
			other := s.startWith(d, "other", opts, commandLimit)
			for range 4 {
				other.sprint()
			}
			other.kill()
			s.lose(d, silent, upheaval{server: true})
			holder.killed.Store(false)
			time.Sleep(resumeLimit)
			holder.sprint()
		}
	})
}

// The process has yet to hear of the move, and the mover of the member.
func TestMemberFirstUsedJustAfterAMove(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		c, target := s.addCounter("plain", true), newCluster(s.w, "new", firn.NoReplica)
		return func(d dice) {
			h, watcher := s.watch(d)
			defer watcher.Close()
			time.Sleep(time.Second)
			s.operator.must("move", func(ctx context.Context, from *host) error {
				_, err := firn.Move(ctx, from, s.operator.connect(target), target.name)
				return err
			})
			counter, err := c.open(h, 0, time.Second)
			if err == nil {
				counter.Close()
			}
			if !errors.Is(err, firn.ErrMoved) {
				h.failf("opened a member in the old store, and got %v", err)
			}
		}
	})
}

func TestRaiseKeepsTheSkipOfAnEarlierRecovery(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		c := s.addCounter("shuffled", false)
		return func(d dice) {
			s.takeAll(d, c, 15)
			s.lose(d, setUp, upheaval{data: true})
			s.operator.recover()
			s.lose(d, s.w.now(), upheaval{data: true})
			s.operator.raiseAll()
			s.takeAll(d, c, 15)
		}
	})
}

// The second failover loses the whole of the first one's era, which only a survivor knows of.
func TestSurvivorTellsOfALostEra(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		c := s.addCounter("ordered", false)
		return func(d dice) {
			survivor, watcher := s.watch(d)
			defer watcher.Close()
			s.lose(d, setUp, upheaval{server: true})
			s.takeAll(d, c, 1000)
			time.Sleep(6 * time.Second)
			survivor.killed.Store(true)
			s.first.mu.Lock()
			s.first.newest().serves.to = s.w.now()
			sibling := s.first.add(d, s.first.primaries[0].log, s.w.now())
			sibling.server = sibling.name
			s.first.mu.Unlock()
			_, stranger := s.watch(d)
			defer stranger.Close()
			time.Sleep(time.Second)
			survivor.killed.Store(false)
			s.takeAll(d, c, 1000)
		}
	})
}

func TestFetchingAheadLeavesHalfASlack(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addCounter("plain", false)
		return func(d dice) {
			idle, busy := s.start(d, "idle", commandLimit), s.start(d, "busy", commandLimit)
			defer idle.close()
			defer busy.close()
			busy.draw(s.slack/2, 0, 0)
		}
	})
}

// A lost renewal is no rewind, and the slot's record may be another's by now.
func TestHolderWritesNothingToALostSlot(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addSnowflake(4, time.Second)
		return func(d dice) {
			opts := firn.Options{MinHold: 10 * time.Minute}
			stays, closes := s.startWith(d, "stays", opts, commandLimit), s.startWith(d, "closes", opts, commandLimit)
			defer stays.close()
			claimed := s.w.now()
			closes.killed.Store(true)
			time.Sleep(40 * time.Second)
			s.lose(d, claimed+time.Millisecond, upheaval{server: true})
			closes.killed.Store(false)
			time.Sleep(grace / 2)
			err := closes.gen.Close()
			time.Sleep(resumeLimit)
			if status := stays.gen.Status(); err != nil || status.Rewinds > 0 || status.Err != nil {
				s.w.failf("one closed with %v, and the other has %+v", err, status)
			}
		}
	})
}

func TestStoreWhoseClockIsAnHourBehind(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.replicaAt = setUp + 10*time.Second
		s.addSnowflake(0, time.Second)
		return func(d dice) {
			_, running := s.watch(d) // which vouches for the hosts' clocks
			defer running.Close()
			setBack := func() {
				s.first.mu.Lock()
				defer s.first.mu.Unlock()
				s.first.newest().offset = -time.Hour
			}
			time.Sleep(time.Second)
			setBack()
			time.Sleep(time.Minute)
			kept := s.w.now()
			opts := firn.Options{MaxLead: time.Minute, MinHold: time.Minute}
			s.sprint(d, opts)
			s.lose(d, kept, upheaval{server: true})
			setBack()
			s.sprint(d, opts)
			if era := s.operator.era(); era.State != firn.EraOpen || time.Since(era.Began) < time.Hour {
				s.w.failf("the era is %+v", era)
			}
		}
	})
}

// One process has seen the replica, and another still reserves without limits.
func TestFailoverJustAfterAReplicaAppears(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.first.replicaAt = setUp + 3500*time.Millisecond
		s.addCounter("ordered", false)
		return func(d dice) {
			unaware := s.start(d, "unaware", commandLimit)
			s.w.sleepUntil(s.first.replicaAt)
			_, watcher := s.watch(d)
			defer watcher.Close()
			time.Sleep(200 * time.Millisecond)
			seen := s.w.now()
			unaware.draw(5*s.slack, 0, 0)
			unaware.kill()
			s.lose(d, seen, upheaval{server: true})
			s.operator.checkRefusal()
		}
	})
}

func TestBackfillRefusesInDoubt(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addSnowflake(4, time.Second)
		return func(d dice) {
			s.lose(d, setUp, upheaval{data: true})
			if err := s.backfillAt(-time.Hour); !errors.Is(err, firn.ErrRewound) {
				s.w.failf("a backfill in doubt gave %v", err)
			}
		}
	})
}

// Counters skipped from marks that survivors had put back, and those are lost too.
func TestLostRecoveryMustBeMadeAgain(t *testing.T) {
	aim(t, func(s *site) func(dice) {
		s.addCounter("ordered", false)
		return func(d dice) {
			_, watcher := s.watch(d)
			defer watcher.Close()
			s.lose(d, setUp, upheaval{data: true})
			time.Sleep(10 * time.Second)
			inDoubt := s.w.now()
			s.operator.recover()
			time.Sleep(10 * time.Second)
			s.lose(d, inDoubt, upheaval{server: true})
			time.Sleep(10 * time.Second)
			s.operator.checkRefusal()
		}
	})
}
