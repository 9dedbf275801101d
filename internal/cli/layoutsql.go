package cli

import (
	"fmt"
	"io"
	"strings"
)

// A dialect is a database's kind of SQL.
type dialect string

const (
	postgresSQL dialect = "postgres"
	mySQL       dialect = "mysql"
)

func parseDialect(s string) (dialect, error) {
	switch strings.ToLower(s) {
	case "postgres", "postgresql":
		return postgresSQL, nil
	case "mysql", "mariadb":
		return mySQL, nil
	}
	return "", fmt.Errorf("%q is not a database that firn writes SQL for: use postgres or mysql", s)
}

// An sqlRequest is what "firn layout --sql" was asked for.
type sqlRequest struct {
	dialect            dialect
	column, timeColumn string // as parseSQLColumn accepts them
}

// write prints two lists for a SELECT, with a blank line between: an ID's time and
// fields, and the first ID of a time. Neither reads the session's zone or goes
// through Unix seconds, which MySQL and MariaDB limit. The first ID multiplies
// where it could shift, so that an overflow is an error and not another ID.
func (q sqlRequest) write(w io.Writer, reports []layoutReport) error {
	l := reports[0].layout
	fields, tick := l.Fields(), l.Tick().Milliseconds()
	epoch := "TIMESTAMP '" + l.Epoch().Format("2006-01-02 15:04:05.000") + "'"
	ticks, perTick := fmt.Sprintf("(%s >> %d)", q.column, fields[0].Shift), int64(1)<<fields[0].Shift

	quote, timeType := `"`, "a timestamptz"
	timeOf := fmt.Sprintf("(%s + %s * INTERVAL '%d milliseconds') AT TIME ZONE 'UTC'", epoch, ticks, tick)
	firstID := fmt.Sprintf("div(extract(epoch FROM %s)::numeric * 1000 %+d, %d)::bigint * %d", q.timeColumn, -l.Epoch().UnixMilli(), tick, perTick)
	if q.dialect == mySQL {
		quote, timeType = "`", "a DATETIME in UTC"
		timeOf = fmt.Sprintf("%s + INTERVAL (%s * %d) MICROSECOND", epoch, ticks, tick*1000)
		firstID = fmt.Sprintf("(TIMESTAMPDIFF(MICROSECOND, %s, %s) DIV %d) * %d", epoch, q.timeColumn, tick*1000, perTick)
	}
	// To MySQL "id" is a string, which would be read as the ID 0.
	for _, column := range []string{q.column, q.timeColumn} {
		if strings.ContainsAny(strings.ReplaceAll(column, quote, ""), "\"`[") {
			return fmt.Errorf("column %s has another database's quotes: %s writes a name as %sOrder ID%[3]s", column, q.dialect, quote)
		}
	}

	// A field's name is a plain word, but may be one of SQL's own, such as user.
	list := []string{timeOf + " AS " + quote + "time" + quote}
	for _, f := range fields[1:] {
		list = append(list, fmt.Sprintf("(%s >> %d) & %d AS %s", q.column, f.Shift, f.Max(), quote+f.Name+quote))
	}
	_, err := fmt.Fprintf(w, "-- An ID's time, as %s, and its fields, in layout %s\n%s\n\n-- The first ID of a time, which must be %[1]s\n%[4]s AS first_id\n",
		timeType, reports[0].Layout, strings.Join(list, ",\n"), firstID)
	return err
}
