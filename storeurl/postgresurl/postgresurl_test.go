package postgresurl

import (
	"fmt"
	"testing"

	"github.com/firnid/firn/internal/address"
)

func TestPostgresEnvironment(t *testing.T) {
	for name, value := range map[string]string{"PGOPTIONS": "-c search_path=other", "PGPORT": "1", "PGDATABASE": "other", "PGPASSWORD": "pw"} {
		t.Setenv(name, value)
	}
	a, _ := address.Parse("postgres://h/ids")
	c, err := postgresConfig(a, a.Hosts[0])
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintln(c.Port, c.Database, c.Password, c.DefaultQueryExecMode, c.RuntimeParams); got != "5432 ids pw exec map[application_name:firn]\n" {
		t.Error("got", got)
	}
	a, _ = address.Parse("postgres://h/ids?default_query_exec_mode=cache_statement")
	if c, err = postgresConfig(a, a.Hosts[0]); err != nil || c.DefaultQueryExecMode.String() != "cache statement" {
		t.Errorf("the stated mode was not kept: %v", err)
	}
}
