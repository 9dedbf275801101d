//go:build unix

package main

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/firnid/firn"
)

// A process is one "firn next".
type process struct {
	*os.Process
	// disturbed is when the drill last stopped holding it up, in Unix nanoseconds.
	disturbed atomic.Int64
}

func (p *process) signal(sig syscall.Signal) { _ = p.Signal(sig) } // it may have ended

func (p *process) pause(d time.Duration) {
	p.disturbed.Store(max(p.disturbed.Load(), time.Now().Add(d).UnixNano()))
	p.signal(syscall.SIGSTOP)
	time.AfterFunc(d, func() { p.signal(syscall.SIGCONT) })
}

// draw runs one process after another until ctx ends. A process may fail, as
// when it starts during an outage; what it printed counts all the same.
func (s *session) draw(ctx context.Context, sp space, random *rand.Rand) error {
	for rest(ctx, random, 100*time.Millisecond) {
		// From a short run that gives its reservation back, to one that lasts until it is killed.
		count := int64(1) << (10 + random.IntN(20))
		cmd := s.firn.command(ctx, s.store.url, "next "+sp.name+" -n "+strconv.FormatInt(count, 10))
		out, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			if ctx.Err() != nil {
				break
			}
			return err
		}
		p := &process{Process: cmd.Process}
		s.count(func(r *report) { r.processes++; s.running = append(s.running, p) })
		err = s.read(p, out, sp)
		s.count(func(*report) { s.running = slices.DeleteFunc(s.running, func(q *process) bool { return q == p }) })
		p.signal(syscall.SIGKILL) // in case reading failed
		_ = cmd.Wait()
		if err != nil {
			return err
		}
	}
	return nil
}

// read enters all that a process prints in the space's ledger.
func (s *session) read(p *process, out io.Reader, sp space) error {
	var (
		drawn   ledger
		last    firn.ID
		falling uint64
		stall   time.Duration
	)
	buf, kept := make([]byte, 64<<10), 0
	for {
		asked := time.Now()
		n, ended := out.Read(buf[kept:])
		if last == 0 && n > 0 {
			s.heard.Store(sp.name, true)
		} else if last > 0 {
			stall = max(stall, min(time.Since(asked), time.Since(time.Unix(0, p.disturbed.Load()))))
		}
		text := buf[:kept+n]
		whole, lines := bytes.LastIndexByte(text, '\n')+1, 0
		for line := range bytes.Lines(text[:whole]) {
			id, err := firn.ParseID(string(line[:len(line)-1]))
			if err != nil {
				return err
			}
			if id <= last && sp.name != "shuffled" {
				falling++
			}
			drawn.add(id)
			last, lines = id, lines+1
		}
		if kept = copy(buf, text[whole:]); ended != nil {
			break
		}
		time.Sleep(time.Duration(lines*sp.slowdown) * time.Second / time.Duration(s.rate))
	}
	s.count(func(r *report) {
		s.ledgers[sp.name].merge(drawn)
		if r.falling += falling; sp.name == "ordered" {
			r.orderedStall = max(r.orderedStall, stall)
		} else {
			r.stall = max(r.stall, stall)
		}
	})
	return nil
}
