package respapi

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

func TestBadInputEndsTheConnection(t *testing.T) {
	const then = "\r\nINCR orders\r\n"
	for input, want := range map[string]protocolError{
		"POST / HTTP/1.1\r\nHost: x\r\n" + then:    errHTTP,
		"GET /x HTTP/1.1" + then:                   errHTTP,
		"OPTIONS /x HTTP/1.1" + then:               errHTTP,
		"PRI * HTTP/2.0" + then:                    errHTTP,
		"host: x" + then:                           errHTTP,
		"GET /" + strings.Repeat("x", 9000) + then: errTooLarge,
		"\x16\x03\x01\x02\x00" + then:              errNotText,
		"\x00\x03\x00\x08\x21\x12\xa4\x42" + then:  errNotText,
		strings.Repeat("x ", maxWords+1) + then:    errTooMany,
		"*33\r\n":                                  errTooMany,
		"*1\r\n$9999999999\r\n":                    errTooLarge,
		"*1\r\n$18446744073709551620\r\nPING\r\n":  errLength,
		"*-1\r\n":              errLength,
		"*1\r\n$\r\n":          errLength,
		"*1\rx":                errLength,
		"*1\r\n:1\r\n":         errNotBulk,
		"*1\r\n$3\r\nPING\r\n": errNoEnd,
		frame("ECHO", strings.Repeat("x", maxCommand)): errTooLarge,
	} {
		open(t, func(r *rig) {
			p := r.dial()
			go p.send("INCR odd\r\n" + input)
			p.expectReplies(":1|-REFUSED " + want.Error())
			p.expectClosed(true)
			r.dial().expect("INCR orders", ":1")
		})
	}
}

func TestLargestCommand(t *testing.T) {
	open(t, func(r *rig) {
		text := strings.Repeat("x", maxCommand-len("*2\r\n$4\r\nECHO\r\n$8169\r\n\r\n"))
		r.dial().expect("ECHO "+text, "$8169|"+text)
	})
}

func TestIdleTime(t *testing.T) {
	inBubble(t, service.Config{IdleTimeout: time.Minute}, Options{CloseIdle: true}, func(r *rig) {
		p, silent := r.dial(), r.dial()
		p.expect("CONFIG GET timeout", "*2|$7|timeout|$2|60")
		defer silent.expectClosed(true)
		for range 4 {
			time.Sleep(59 * time.Second)
			p.expect("PING", "+PONG")
		}
		time.Sleep(59 * time.Second)
		p.send("P") // a part of a command gains no time
		p.expectClosed(false)
		time.Sleep(time.Second)
		p.expectClosed(true)
	})
}

func TestByDefaultOnlyAnUnfinishedCommandTimesOut(t *testing.T) {
	const idle = service.DefaultIdleTimeout
	config := withTokens()
	inBubble(t, config, Options{}, func(r *rig) {
		pooled, midway, inMulti, revoked := r.dial(), r.dial(), r.dial(), r.dial()
		for _, p := range []*peer{pooled, midway, inMulti} {
			p.expect("AUTH "+token, "+OK")
		}
		revoked.expect("AUTH "+orderToken, "+OK")
		testkit.Check(t, config.Tokens.Replace(token))
		midway.send("PI")
		inMulti.expect("MULTI", "+OK")
		time.Sleep(100*idle - time.Second)
		pooled.send("PI")
		time.Sleep(idle / 2)
		pooled.send("NG\r\n")
		pooled.expectReplies("+PONG")
		for _, p := range []*peer{midway, inMulti, revoked} {
			p.expectClosed(true)
		}
	})
}

func TestTimeToAuthenticate(t *testing.T) {
	inBubble(t, withTokens(), Options{}, func(r *rig) {
		stranger, friend := r.dial(), r.dial()
		time.Sleep(authTimeout - time.Second)
		stranger.expect("PING", "-NOAUTH …")
		friend.expect("AUTH "+token, "+OK")
		time.Sleep(2 * time.Second)
		stranger.expectReplies("-NOAUTH no token came in time…")
		stranger.expectClosed(true)
		friend.expect("PING", "+PONG")
	})
}

func TestConnectionLimit(t *testing.T) {
	inBubble(t, service.Config{MaxConnections: 1}, Options{}, func(r *rig) {
		first := r.dial()
		first.expect("PING", "+PONG")
		second := r.dial()
		second.expectReplies("-TRYAGAIN max number of clients reached…")
		second.expectClosed(true)
		first.expect("QUIT", "+OK")
		r.dial().expect("PING", "+PONG")
	})
}

// pipeline returns INCR commands that take about size bytes, and how many they are.
func pipeline(size int) (string, int) {
	one := encode("INCR orders")
	return strings.Repeat(one, size/len(one)), size / len(one)
}

func TestLongestPipelineBeforeReading(t *testing.T) {
	open(t, func(r *rig) {
		p := r.dial()
		commands, n := pipeline(maxBacklog)
		if p.send(commands); p.receive() != counting(n) {
			r.Errorf("the replies are not 1 to %d", n)
		}
		p.expect("PING", "+PONG")
	})
}

func TestTooLongAPipelineIsExplained(t *testing.T) {
	open(t, func(r *rig) {
		p := r.dial()
		commands, _ := pipeline(maxBacklog + 1<<20)
		p.send(commands)
		_, answered := pipeline(firstBuffer)
		p.expectReplies(strings.Repeat(":…|", answered) + "-REFUSED the pipeline is too long…")
		p.expectClosed(true)
		r.dial().expect("INCR orders", ":79") // the dropped commands used nothing
	})
}

func TestASlowReaderIsHeldBackNotDropped(t *testing.T) {
	open(t, func(r *rig) {
		p := r.dial()
		commands, n := pipeline(maxBacklog + 1<<20)
		go p.send(commands)
		time.Sleep(overflowTime / 2)
		if p.receive() != counting(n) {
			r.Errorf("the replies are not 1 to %d", n)
		}
	})
}

func TestAClientThatNeverReadsIsCutAndDrawsLittle(t *testing.T) {
	open(t, func(r *rig) {
		p := r.dial()
		p.send(strings.Repeat("NEXT orders 100000\n", 1000))
		time.Sleep(writeTimeout + time.Second)
		p.expectClosed(true)
		r.dial().expect("INCR orders", ":100001")
	})
}

func TestConnectionsShareTheMemoryForWaitingCommands(t *testing.T) {
	open(t, func(r *rig) {
		commands, _ := pipeline(maxBacklog + firstBuffer - 100)
		r.dial().send(commands)
		p := r.dial()
		p.expect("MULTI;INCR odd;EXEC", "+OK|+QUEUED|*1|:1")
		p.expect("MULTI", "+OK")
		p.expect("ECHO "+strings.Repeat("x", chunkSize)+";EXEC", "-TRYAGAIN …|-EXECABORT …")
		p.send(commands)
		if got := p.receive(); !strings.Contains(got, "-REFUSED the pipeline is too long") {
			r.Errorf("a third long pipeline got %.100q", got)
		}
	})
}

func TestAStrangerGetsNoBacklog(t *testing.T) {
	inBubble(t, withTokens(), Options{}, func(r *rig) {
		commands, _ := pipeline(1 << 20)
		if n, err := r.dial().Write([]byte(commands)); err == nil || n > maxCommand {
			r.Errorf("the server took %d bytes, and then: %v", n, err)
		}
	})
}

func TestTransactionLimits(t *testing.T) {
	open(t, func(r *rig) {
		p, echo := r.dial(), encode("ECHO "+strings.Repeat("x", 8000))
		for _, queue := range []string{strings.Repeat("INCR orders\n", maxQueued+1), strings.Repeat(echo, maxQueue/len(echo)+1)} {
			p.send("MULTI\n" + queue + "EXEC\n")
			if _, end, _ := strings.Cut(p.receive(), "-"); !strings.HasPrefix(end, "REFUSED a transaction has at most") || !strings.Contains(end, "\n-EXECABORT") {
				r.Errorf("too long a transaction ended with %q", end)
			}
		}
		p.send("MULTI\n" + strings.Repeat("INCR orders\n", maxQueued) + "EXEC\n")
		if !strings.HasSuffix(p.receive(), "*100000\r\n"+counting(maxQueued)) {
			r.Error("the longest transaction did not give 1 to 100000")
		}
	})
}

func TestShutdownFinishesWhatHasBegun(t *testing.T) {
	open(t, func(r *rig) {
		idle, waiting, queuing, partial, abandoned := r.dial(), r.dial(), r.dial(), r.dial(), r.dial()
		waiting.expect("INCR ordered;INCR orders", ":1|:1")
		queuing.expect("MULTI;INCR orders", "+OK|+QUEUED")
		abandoned.expect("MULTI", "+OK")
		partial.send("INCR or")
		r.store.Before(testkit.Swap, testkit.Delay(3*time.Second))
		waiting.send("INCR ordered\n")
		stopped := make(chan error)
		go func() { stopped <- r.server.Shutdown(r.Context()) }()

		idle.expectClosed(true)
		queuing.expect("EXEC", "*1|:2")
		partial.send("ders\n")
		partial.expectReplies(":3")
		time.Sleep(3 * time.Second)
		waiting.expectReplies(":2")
		for _, p := range []*peer{queuing, partial, abandoned, waiting} {
			p.expectClosed(true)
		}
		if err := <-stopped; err != nil {
			r.Error(err)
		}
		r.store.Before(testkit.None, nil)
	})
}

func TestShutdownCutsWhenItsContextEnds(t *testing.T) {
	open(t, func(r *rig) {
		waiting, deaf := r.dial(), r.dial()
		waiting.expect("INCR ordered;INCR orders", ":1|:1")
		r.failWrites()
		waiting.send("INCR ordered\n")
		deaf.send("PING\n")
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if err := r.server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			r.Errorf("Shutdown took %v: %v", time.Since(start), err)
		}
		deaf.expectClosed(true)
		r.store.Before(testkit.None, nil)
	})
}

func TestWaitingCommandsGiveWayToAnotherToken(t *testing.T) {
	inBubble(t, withTokens(), Options{}, func(r *rig) {
		greedy, modest := r.dial(), r.dial()
		greedy.expect("AUTH "+token, "+OK")
		commands, _ := pipeline(maxBacklog + firstBuffer - 100)
		greedy.send(commands)
		modest.expect("AUTH "+orderToken+";MULTI", "+OK|+OK")
		modest.expect("ECHO "+strings.Repeat("x", chunkSize), "+QUEUED")
		greedy.expectClosed(true)
	})
}
