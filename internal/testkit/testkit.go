// Package testkit holds the helpers that firn's tests share: checks of errors,
// waits, and a store that can be watched and made to fail.
package testkit

import (
	"errors"
	"testing"
	"time"
)

// Patience is how long a test waits for something that has no promised time.
// Only a failing test spends it.
const Patience = 30 * time.Second

// Check ends the test if err is not nil.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Slow skips the test under go test -short, and says why it is slow.
func Slow(tb testing.TB, why string) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("too slow for -short: " + why)
	}
}

// Must returns value, and panics if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Eventually repeats try until it succeeds. After [Patience] it ends the test
// with the last error. It is for what gives no signal, such as another process.
func Eventually(tb testing.TB, try func() error) {
	tb.Helper()
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Since(start) > Patience {
			tb.Fatalf("after %v: %v", Patience, err)
		}
	}
}

// Until is [Eventually] for a condition, which what describes.
func Until(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	Eventually(tb, func() error {
		if !holds() {
			return errors.New("still waiting until " + what)
		}
		return nil
	})
}

// Year returns the year in UTC, for a test that needs it to last. It first waits
// out the year's last two minutes.
func Year() int {
	year := time.Now().Add(2 * time.Minute).UTC().Year()
	time.Sleep(time.Until(time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC)))
	return year
}
