package testserver

import "testing"

// A cell is one value on a server.
type cell struct {
	*testing.T
	*Server
}

func newCell(t *testing.T, kind Kind) cell {
	if kind == Redis {
		return cell{t, For(t, kind)}
	}
	s := For(t, kind, map[Kind][]string{MySQL: {BinaryLog}}[kind]...)
	Require(t, s.execAll("CREATE TABLE cell (v int)", "INSERT INTO cell VALUES (0)"))
	return cell{t, s}
}

func (c cell) set(value string) {
	c.Helper()
	if c.Kind == Redis {
		Require(c.T, c.execAll("SET cell "+value))
	} else {
		Require(c.T, c.execAll("UPDATE cell SET v = "+value))
	}
}

func (c cell) want(value string) {
	c.Helper()
	read := "SELECT v FROM cell"
	if c.Kind == Redis {
		read = "GET cell"
	}
	if got, err := c.Exec(read); got != value {
		c.Fatalf("the server has %q (%v), want %q", got, err, value)
	}
}

func TestPromotionLosesWhatLagged(t *testing.T) {
	for _, kind := range []Kind{Postgres, MySQL, OracleMySQL, Redis} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			primary := newCell(t, kind)
			replica := cell{t, ReplicaFor(t, primary.Server)}
			promote := replica.Promote
			if kind == Redis {
				watcher, err := primary.StartSentinel()
				Require(t, err)
				t.Cleanup(watcher.Remove)
				promote = func() error { return watcher.AwaitPromotion(replica.Server) }
			}
			replica.Lag()
			primary.set("1")
			Require(t, replica.CatchUp())
			if kind == Postgres {
				Require(t, replica.MakeSynchronous())
				Require(t, primary.execAll("ALTER DATABASE postgres SET synchronous_commit = local"))
			}
			replica.Lag()
			primary.set("2")
			primary.Kill()
			Require(t, promote())
			replica.want("1")
			replica.set("3")
		})
	}
}

func TestRestoreGoesBack(t *testing.T) {
	for name, way := range map[string]struct {
		kind   Kind
		backUp func(*Server) (func() error, error)
	}{
		"pg_dump":       {Postgres, (*Server).Dump},
		"point in time": {Postgres, (*Server).RestorePoint},
		"mariadb-dump":  {MySQL, (*Server).Dump},
		"mysqldump":     {OracleMySQL, (*Server).Dump},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCell(t, way.kind)
			c.set("1")
			restore, err := way.backUp(c.Server)
			Require(t, err)
			c.set("2")
			Require(t, restore())
			c.want("1")
			c.set("3")
		})
	}
}
