// Package sim is a seeded simulation of many processes that share one faulty
// store. It drives package firn through its public API, in the virtual time of
// testing/synctest, and checks every ID against firn's promises. It consists
// of tests only.
//
//	go test ./internal/sim                                     a few seconds of seeds
//	go test ./internal/sim -v -cpu 1 -from 1 -seeds 100000     a range, and the paths it reached
//	go test ./internal/sim -run Simulation -v -cpu 1 -seed 42  one seed, with a trace
//
// TestSimulation's store keeps what it has acknowledged. TestFailovers's is a
// cluster that does not, and takes the same flags.
//
// Ordered counters are also checked for linearizability, with porcupine, on a
// fifth as many seeds.
//
// A seed fixes the settings and each actor's stream of choices, but not the
// order of goroutines that wake at one instant, so two runs of it often differ.
// A seed that fails a check or gets stuck therefore prints its whole trace. Keep
// that output: the failure may not come again, even with -seed and -count 100.
//
// The world (world, store, clock, process and ledger) knows nothing about kinds
// of ID. Each kind of actor has a file, and populate in sim_test.go adds them.
//
// TestFailovers has a site: a cluster, the hosts that connect to it, and an
// operator. A storm strikes it with upheavals, under a faulty load. The plans in
// promise_test.go have one event and no faults, and check how long things take.
package sim
