package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// httpRequests compares the server with an empty handler, under wrk. It needs Linux.
func httpRequests(b *bench) {
	empty, server := b.emptyHTTP(), b.serve()
	subjects := []struct {
		name                       string
		server                     served
		query                      string
		ids, rateTarget, cpuTarget float64
	}{
		{"empty net/http handler", empty, "", 0, 0, 0},
		{"1 ID", server, "", 1, 1.25, 0.7},
		{"1,000 IDs", server, "?n=1000", 1000, 0.45, 0},
	}
	// Each ratio is taken within one turn, so that drift of the machine cancels.
	series := func() [][]float64 { return make([][]float64, len(subjects)) }
	rates, ratios, cpus, cpuRatios := series(), series(), series(), series()
	for turn := range max(3, int(b.sustain/time.Second)) {
		for i, s := range subjects {
			before := processCPU(s.server.PID)
			requests, rate := wrk("http://" + s.server.HTTP + "/v1/next/snowflake" + s.query)
			rates[i], cpus[i] = append(rates[i], rate), append(cpus[i], (processCPU(s.server.PID)-before)/requests)
			ratios[i], cpuRatios[i] = append(ratios[i], rate/rates[0][turn]), append(cpuRatios[i], cpus[i][turn]/cpus[0][turn])
		}
	}
	rate, ratio, cpu, cpuRatio := medians(rates), medians(ratios), medians(cpus), medians(cpuRatios)
	header("wrk, 50 connections", "requests/s", "IDs/s", "of the empty handler", "range over turns", "server's CPU a request", "of the empty handler")
	for i, s := range subjects {
		ids, result, cpuResult := "", number(ratio[i])+"x", number(cpuRatio[i])+"x"
		if s.ids > 0 {
			ids, result = number(rate[i]*s.ids), atLeast(ratio[i], s.rateTarget)
		}
		if s.cpuTarget > 0 {
			cpuResult = atMost(cpuRatio[i], s.cpuTarget)
		}
		row(s.name, number(rate[i]), ids, result, number(slices.Min(ratios[i]))+" to "+number(slices.Max(ratios[i])), nanos(cpu[i]), cpuResult)
	}
}

// processCPU returns the nanoseconds that a process has run, in user and kernel mode.
func processCPU(pid int) float64 {
	const tick = 1e7 // Linux counts in hundredths of a second
	stat := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))))
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]) // from the third on
	return tick * (must(strconv.ParseFloat(fields[11], 64)) + must(strconv.ParseFloat(fields[12], 64)))
}

// emptyHTTP starts the empty handler, until the section ends.
func (b *bench) emptyHTTP() (s served) {
	cmd := exec.Command(b.build(".", "./emptyhttp"))
	out := must(cmd.StdoutPipe())
	check(cmd.Start())
	b.Cleanup(func() {
		check(cmd.Process.Kill())
		_ = cmd.Wait() // it reports the kill
	})
	must(fmt.Fscanln(out, &s.HTTP))
	s.PID = cmd.Process.Pid
	return s
}

// wrk asks url for one second, and returns the requests and their rate. All must succeed.
func wrk(url string) (requests, rate float64) {
	report := string(must(exec.Command("wrk", "--threads=1", "--connections=50", "--duration=1s", url).Output()))
	if strings.Contains(report, "Non-2xx") || strings.Contains(report, "Socket errors") {
		panic("requests failed:\n" + report)
	}
	_, rest, _ := strings.Cut(report, "Requests/sec:")
	must(fmt.Sscan(rest, &rate))
	before, _, _ := strings.Cut(report, " requests in ")
	return must(strconv.ParseFloat(before[strings.LastIndexAny(before, " \n")+1:], 64)), rate
}
