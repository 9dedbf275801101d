package testserver

import (
	"cmp"
	"os"
	"path/filepath"
)

// Backup copies the server's files while it is briefly down. The function that
// it returns puts the copy in their place, again with a restart.
func (s *Server) Backup() (restore func() error, err error) {
	backup := filepath.Join(s.dir, "backup")
	copyAndRestart := func(from, to string) error {
		s.shutDown()
		if err := os.RemoveAll(to); err != nil {
			return err
		}
		if err := s.run("cp", "-a", from, to); err != nil {
			return err
		}
		return s.Restart()
	}
	return func() error { return copyAndRestart(backup, s.dataDir()) }, copyAndRestart(s.dataDir(), backup)
}

// Dump dumps a running SQL server's database with pg_dump or mysqldump. The
// function that it returns loads the dump over the tables, without a restart.
func (s *Server) Dump() (restore func() error, err error) {
	file := filepath.Join(s.dir, "dump")
	if s.Kind == Postgres {
		return func() error { return s.run(s.tool("pg_restore", "--clean", "--single-transaction", file)...) },
			s.run(s.tool("pg_dump", "--format=custom", "--file", file)...)
	}
	dump := s.tool("mysqldump", "--single-transaction", "test")
	if s.Kind == OracleMySQL {
		dump = append(dump, "--set-gtid-purged=off")
	}
	statements, err := s.output(dump...)
	return func() error {
		_, err := s.Exec(statements)
		return err
	}, err
}

// RestorePoint takes a base backup of a running PostgreSQL, and names the moment
// after it. The function that it returns does a point-in-time recovery to that
// moment, once, on the same address.
func (s *Server) RestorePoint() (restore func() error, err error) {
	base, old := filepath.Join(s.dir, "base"), filepath.Join(s.dir, "old")
	err = cmp.Or(
		s.execAll("ALTER SYSTEM SET wal_keep_size = '1GB'", "SELECT pg_reload_conf()"), // so that pg_wal serves as the archive
		s.run(s.tool("pg_basebackup", "--no-sync", "--checkpoint=fast", "-D", base)...),
		s.execAll("SELECT pg_create_restore_point('point')"))
	return func() error {
		s.shutDown()
		s.command = append(s.command, "-c", "restore_command=cp "+old+"/pg_wal/%f %p",
			"-c", "recovery_target_name=point", "-c", "recovery_target_action=promote", "-c", "hot_standby=off")
		if err := cmp.Or(os.Rename(s.dataDir(), old), os.Rename(base, s.dataDir()),
			s.run("touch", filepath.Join(s.dataDir(), "recovery.signal"))); err != nil {
			return err
		}
		return s.Restart()
	}, err
}
