package main

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A loop does the measured work n times. Looping inside it keeps the cost of
// calling a closure out of the figure.
type loop func(n int)

// sustained runs work from several goroutines for d, and returns the
// nanoseconds that passed for each repetition done.
func sustained(d time.Duration, callers int, work loop) float64 {
	runtime.GC()
	var done atomic.Int64
	var wg sync.WaitGroup
	start := time.Now()
	for range callers {
		wg.Go(func() {
			for n, before := 1, time.Since(start); before < d; {
				work(n)
				done.Add(int64(n))
				after := time.Since(start)
				if after-before < time.Millisecond {
					n *= 2
				}
				before = after
			}
		})
	}
	wg.Wait()
	return float64(time.Since(start)) / float64(done.Load())
}

// alternate measures each loop in several short turns, so that drift of the
// machine hits all alike, and returns the medians.
func alternate(d time.Duration, callers int, loops ...loop) []float64 {
	const turns = 5
	samples := make([][]float64, len(loops))
	for range turns {
		for i, work := range loops {
			samples[i] = append(samples[i], sustained(d/turns, callers, work))
		}
	}
	return medians(samples)
}

// evictCaches returns a function that fills this core's caches with other data.
func evictCaches() func() {
	other := make([]byte, 8<<20) // several times the second-level cache, and many pages
	return func() {
		for i := 0; i < len(other); i += 64 {
			other[i]++
		}
	}
}

// afterIdling times n repetitions after each 2 ms of sleep and a call of
// prepare, giving the loops turns. It returns nanoseconds per repetition, as the
// mean of the middle half, less what the same measurement gives for doing nothing.
func afterIdling(d time.Duration, n int, prepare func(), loops ...loop) []float64 {
	loops = append(slices.Clone(loops), func(int) {})
	samples := make([][]float64, len(loops))
	for end := time.Now().Add(d); time.Now().Before(end); {
		for i, work := range loops {
			for range 25 {
				time.Sleep(2 * time.Millisecond)
				prepare()
				start := time.Now()
				work(n)
				samples[i] = append(samples[i], float64(time.Since(start)))
			}
		}
	}
	costs := make([]float64, len(samples))
	for i, s := range samples {
		// The clock's steps are too coarse for a median of single calls.
		slices.Sort(s)
		for _, sample := range s[len(s)/4 : len(s)*3/4] {
			costs[i] += sample / float64(len(s)*3/4-len(s)/4)
		}
	}
	costs, empty := costs[:len(costs)-1], costs[len(costs)-1]
	for i := range costs {
		costs[i] = (costs[i] - empty) / float64(n)
	}
	return costs
}

func medians(samples [][]float64) []float64 {
	result := make([]float64, len(samples))
	for i, s := range samples {
		slices.Sort(s)
		result[i] = s[len(s)/2]
	}
	return result
}

// memoryInUse returns the bytes of live heap and stacks.
func memoryInUse() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc + m.StackInuse)
}

// allocations returns how many allocations each of n repetitions makes.
func allocations(n int, work loop) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work(n)
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs-before.Mallocs) / float64(n)
}
