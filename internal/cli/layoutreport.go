package cli

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

// A layoutReport is a layout as "firn layout --json" shows it.
type layoutReport struct {
	Layout      string        `json:"layout"`
	Spec        string        `json:"spec"`
	Bits        int           `json:"bits"`
	Fields      []layoutField `json:"fields"`
	Key         string        `json:"key,omitzero"` // the name of the shard key's field
	TickMillis  int64         `json:"tick_ms"`
	Epoch       string        `json:"epoch"`
	Ends        string        `json:"ends"`
	Slots       int64         `json:"slots,string"`
	Replicas    int64         `json:"replicas,string"`
	Rate        float64       `json:"rate"`
	MaxSlots    int           `json:"max_slots"`
	WidenedRate float64       `json:"widened_rate"`
	Digits      []digitStep   `json:"digits"`
	JavaScript  string        `json:"javascript_until"`
	Spreadsheet string        `json:"spreadsheets_until"`
	*layoutPlan

	layout firn.Layout
	facts  firn.LayoutFacts
}

type layoutField struct {
	Name string `json:"name"`
	Bits int    `json:"bits"`
}

// A digitStep says from when IDs can have so many digits.
type digitStep struct {
	Digits int    `json:"digits"`
	From   string `json:"from"`
}

type layoutPlan struct {
	Create  string `json:"create"`
	Crowded bool   `json:"crowded"`
}

func reportLayout(l firn.Layout) layoutReport {
	f := l.Facts()
	r := layoutReport{
		Layout: l.String(), Spec: l.Spec(), Bits: l.Bits(), TickMillis: l.Tick().Milliseconds(),
		Epoch: spaces.FormatTime(l.Epoch()), Ends: spaces.FormatTime(l.End()),
		Slots: l.Slots(), Replicas: f.Replicas, Rate: f.Rate, MaxSlots: f.MaxSlots, WidenedRate: f.Rate * float64(f.MaxSlots),
		JavaScript: spaces.FormatTime(f.JavaScriptUntil), Spreadsheet: spaces.FormatTime(f.SpreadsheetsUntil),
		layout: l, facts: f,
	}
	if key, ok := l.Key(); ok {
		r.Key = key.Name
	}
	for _, field := range l.Fields() {
		r.Fields = append(r.Fields, layoutField{field.Name, field.Bits})
	}
	for n, from := range f.Digits {
		if n+1 == len(f.Digits) || f.Digits[n+1].After(from) {
			r.Digits = append(r.Digits, digitStep{n + 1, spaces.FormatTime(from)})
		}
	}
	return r
}

func writeLayoutTable(w io.Writer, reports []layoutReport) error {
	table := newTable(w)
	fmt.Fprintln(table, "LAYOUT\tBITS\tDIGITS\tWORKERS\tIDS/S EACH\tTICK\tEPOCH\tENDS")
	for _, r := range reports {
		l := r.layout
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\t%v\t%s\t%s\n",
			r.Layout, r.Bits, len(r.facts.Digits), r.Slots, formatRate(r.Rate), l.Tick(), formatDate(l.Epoch()), formatDate(l.End()))
	}
	return table.Flush()
}

func writeLayout(w io.Writer, reports []layoutReport) error {
	r, now, table := reports[0], time.Now(), newTable(w)
	row := func(name, text string) { fmt.Fprintf(table, "%s\t%s\n", name, text) }
	if _, isPreset := firn.Preset(r.Layout); isPreset {
		row("preset", r.Layout)
	}
	var fields []string
	for _, f := range r.Fields {
		fields = append(fields, fmt.Sprint(f.Name, " ", f.Bits))
	}
	row("spec", r.Spec)
	row("bits", fmt.Sprintf("%d: %s", r.Bits, strings.Join(fields, ", ")))
	if key, ok := r.layout.Key(); ok {
		row("shard key", fmt.Sprintf("%s, from 0 to %d, given at each call", key.Name, key.Max()))
	}
	row("workers", r.describeWorkers())
	row("IDs a second", r.describeRate())
	row("time", r.describeTime(now))
	row("digits", r.describeDigits(now))
	row("JavaScript", r.describeExactness(r.facts.JavaScriptUntil, now))
	row("spreadsheets", r.describeExactness(r.facts.SpreadsheetsUntil, now))
	if r.layoutPlan != nil {
		if r.Crowded {
			fmt.Fprintln(table, "\nBits are short, so the pool will be crowded. A rolling deploy has room, but\ngenerators ride out only 10s of a store outage, and do not widen.")
		}
		fmt.Fprintf(table, "\n%s\n", r.Create)
	}
	return table.Flush()
}

func (r layoutReport) describeWorkers() string {
	if r.Replicas == 0 {
		return fmt.Sprintf("%d, always crowded", r.Slots)
	}
	return fmt.Sprintf("%d, crowded with more than %d in use", r.Slots, r.Replicas)
}

func (r layoutReport) describeRate() string {
	if r.MaxSlots == 1 {
		return formatRate(r.Rate) + " a worker, with no widening"
	}
	return fmt.Sprintf("%s a worker, and %s for a generator widened to %d", formatRate(r.Rate), formatRate(r.WidenedRate), r.MaxSlots)
}

func (r layoutReport) describeTime(now time.Time) string {
	l := r.layout
	text := fmt.Sprintf("ticks of %v from %s until %s", l.Tick(), formatDate(l.Epoch()), formatDate(l.End()))
	switch {
	case now.Before(l.Epoch()):
		text += " (not begun, so it only decodes)"
	case !now.Before(l.End()):
		text += " (run out, so it only decodes)"
	}
	return text
}

// describeDigits leaves out the past, and lengths that last under a day.
func (r layoutReport) describeDigits(now time.Time) string {
	var steps []string
	for n, from := range r.facts.Digits {
		last := n+1 == len(r.facts.Digits)
		switch {
		case !last && (!r.facts.Digits[n+1].After(now) || from.After(now) && formatDate(r.facts.Digits[n+1]) == formatDate(from)):
		case from.After(now):
			steps = append(steps, fmt.Sprintf("%d from %s", n+1, formatDate(from)))
		default:
			steps = append(steps, fmt.Sprintf("%d since %s", n+1, formatDate(from)))
		}
	}
	return strings.Join(steps, ", ")
}

func (r layoutReport) describeExactness(until, now time.Time) string {
	switch {
	case until.Equal(r.layout.End()):
		return "always exact"
	case until.After(now):
		return "exact until " + formatDate(until)
	}
	return "not exact since " + formatDate(until)
}

func formatDate(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// formatRate rounds down, or for a low rate keeps three digits.
func formatRate(rate float64) string {
	if rate < 100 {
		return strconv.FormatFloat(rate, 'g', 3, 64)
	}
	return strconv.FormatFloat(math.Floor(rate), 'f', 0, 64)
}
