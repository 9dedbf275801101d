package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn/internal/cli/when"
)

// typedTimes reads the times in a command's arguments.
type typedTimes struct {
	zone       *time.Location // nil without --tz
	assumedUTC bool           // whether a time was taken as UTC
}

func (t *typedTimes) addFlag(cmd *cobra.Command) {
	cmd.Flags().Func("tz", "read times that have no offset in this `ZONE`, such as Asia/Shanghai, +08:00 or local (default UTC)", into(&t.zone, when.LoadZone))
}

func (t *typedTimes) parse(text string) (time.Time, error) {
	if strings.EqualFold(text, "now") {
		return time.Now(), nil
	}
	instant, err := parseTime(text, t.zone)
	if errors.Is(err, when.ErrNoZone) {
		t.assumedUTC = true
		instant, err = parseInUTC(text)
	}
	return instant, err
}

// noteZone says so if a time was taken as UTC.
func (t *typedTimes) noteZone(cmd *cobra.Command) {
	if t.assumedUTC {
		report(cmd.ErrOrStderr(), "times without a zone were read as UTC: --tz states another")
	}
}

func parseInUTC(text string) (time.Time, error) { return parseTime(text, time.UTC) }

// parseTime reads a time for a command that has no --date-order.
func parseTime(text string, zone *time.Location) (time.Time, error) {
	if len(text) > len("1551398400125") && len(text) != len("20190301080000") && strings.Trim(text, "0123456789") == "" {
		return time.Time{}, fmt.Errorf(`%.40q looks like an ID: write a time like 2019-03-01 08:00:00, or find the ID's with "firn decode"`, text)
	}
	instant, err := when.Parser{Zone: zone}.Parse(text)
	if errors.Is(err, when.ErrNoOrder) || errors.Is(err, when.ErrShortYear) {
		err = fmt.Errorf("%w: write the year first, as in 2019-04-03", err)
	}
	return instant, err
}
