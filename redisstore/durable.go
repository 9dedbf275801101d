package redisstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn/internal/netstore"
)

// settings are what INFO and CONFIG GET show, by name.
type settings map[string]string

// verify refuses a server that can lose an acknowledged write, and otherwise
// lets scripts run on that server process.
func (s *Store) verify(ctx context.Context, node *redis.Client) error {
	// A pipeline uses one connection, so every answer is from the same process.
	pipe := node.Pipeline()
	info := pipe.InfoMap(ctx)
	var configs []*redis.MapStringStringCmd
	for _, pattern := range []string{"*append*", "maxmemory-policy", "min-replicas-*"} {
		configs = append(configs, pipe.ConfigGet(ctx, pattern))
	}
	cmds, blocked := pipe.Exec(ctx)
	for _, cmd := range cmds {
		if err := cmd.Err(); err != nil && !forbidden(err) {
			return err
		}
	}
	if blocked != nil && !forbidden(blocked) {
		return blocked
	}
	found := settings{}
	for _, section := range info.Val() {
		maps.Copy(found, section)
	}
	for _, config := range configs {
		maps.Copy(found, config.Val())
	}
	if err := found.unsafe(); err != nil {
		return err
	}
	if !s.opts.AssumeDurable {
		if err := found.unknown(blocked); err != nil {
			return unreadable{err}
		}
	}
	if !strings.Contains(s.stated, vouched) {
		if err := found.unbounded(strings.Contains(s.stated, sentinel)); err != nil {
			return err
		}
	}
	server := process{found["run_id"], s.stated}
	if found.ownLog() {
		server.stated += ownLog
	}
	s.verified.Store(&server)
	return nil
}

// unreadable marks the refusal of hidden settings, which has its own advice.
type unreadable struct{ error }

func (e unreadable) Unwrap() error { return e.error }

// forbidden tells an INFO or CONFIG that is renamed, disabled or denied from a server
// that is loading, busy or out of reach, a wrong password, or a connection that may not be set up.
func forbidden(err error) bool {
	if redis.IsPermissionError(err) {
		return !strings.Contains(err.Error(), "'client") && !strings.Contains(err.Error(), "'select'")
	}
	return strings.HasPrefix(err.Error(), "ERR ") && !redis.IsMaxClientsError(err) && !redis.IsAuthError(err)
}

// ownLog reports whether the server is MemoryDB, which commits to a log of its
// own. It hides appendonly, so [settings.unknown] makes the user vouch for it.
func (s settings) ownLog() bool {
	return strings.HasPrefix(s["os"], "Amazon MemoryDB") && s["appendonly"] == ""
}

// unsafe names every setting that was read and can lose a write.
func (s settings) unsafe() error {
	if s["role"] == "slave" {
		return errors.New("the server is a replica, which can be behind: connect to the primary")
	}
	var changes []string
	if s["appendonly"] == "no" || s["aof_enabled"] == "0" && !s.ownLog() {
		changes = append(changes, `"appendonly yes"`)
	}
	if cmp.Or(s["appendfsync"], "always") != "always" {
		changes = append(changes, `"appendfsync always"`)
	}
	if s["no-appendfsync-on-rewrite"] == "yes" {
		changes = append(changes, `"no-appendfsync-on-rewrite no"`)
	}
	if strings.HasPrefix(cmp.Or(s["maxmemory-policy"], s["maxmemory_policy"]), "allkeys-") {
		changes = append(changes, `"maxmemory-policy noeviction"`)
	}
	if changes != nil {
		return fmt.Errorf("the server can lose acknowledged writes, which would repeat IDs: set %s in its configuration file, since a restart undoes CONFIG SET", strings.Join(changes, " and "))
	}
	// After CONFIG SET appendonly yes, nothing is kept until the first rewrite ends.
	if s["aof_base_size"] == "0" && (s["aof_rewrite_in_progress"] == "1" || s["aof_rewrite_scheduled"] == "1") {
		return errors.New("the server is still writing its first append-only file: try again when INFO shows aof_rewrite_in_progress:0")
	}
	return nil
}

// unknown names what the user would have to vouch for.
func (s settings) unknown(blocked error) error {
	if s.ownLog() {
		return errors.New("the server is MemoryDB, whose own log cannot be checked: vouch for it with AssumeDurable (assume_durable=true in a URL)")
	}
	for _, name := range []string{"role", "appendonly", "appendfsync", "no-appendfsync-on-rewrite", "maxmemory-policy"} {
		if s[name] == "" {
			return netstore.Unverified(cmp.Or(blocked, fmt.Errorf("the server does not show %s", name)), "allow INFO and CONFIG GET")
		}
	}
	return nil
}

// maxLag is the largest min-replicas-max-lag, in seconds. Redis counts whole
// seconds, once a second, so a primary that hears from no replica stops taking
// writes within 12 s. firn waits 15 s before it uses the successor.
const maxLag = 10

// unbounded refuses a primary that could go on taking writes after a replica has
// taken its place. A zero in either setting turns both off.
func (s settings) unbounded(failsOver bool) error {
	if !failsOver && cmp.Or(s["connected_slaves"], "0") == "0" {
		return nil
	}
	replicas, _ := strconv.Atoi(s["min-replicas-to-write"])
	lag, _ := strconv.Atoi(s["min-replicas-max-lag"])
	if replicas >= 1 && lag >= 1 && lag <= maxLag {
		return nil
	}
	return fmt.Errorf(`the server has a replica or Sentinel, and could go on taking writes after a replica is promoted, which would repeat IDs: `+
		`set "min-replicas-to-write 1" and "min-replicas-max-lag %d" or less on the primary and every replica, `+
		`or if you never promote a replica that is behind, set LosslessFailover (lossless_failover=true in a URL)`, maxLag)
}
