package redisstore

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Reads are scripts too, so that no client option sends them to a replica or
// answers them from a cache. Each script returns a list of strings. KEYS are the
// records and their index, ARGV[1] is the verified run_id, and ARGV[2] is what the
// user has said about failovers.
const (
	// guard ends a script with a nil reply, before it touches any key, unless
	// this is still the server that was verified.
	guard = `
local function info(section)
	local text = redis.pcall('INFO', section)
	return type(text) == 'string' and text or ''
end
local function shows(section, text) return string.find(section, text, 1, true) ~= nil end
local server, replication = info('server'), info('replication')
local run = string.match(server, 'run_id:(%x+)')
local followed, bounded = shows(replication, 'state=online'), shows(replication, 'min_slaves_good_slaves:')
if run and run ~= ARGV[1] or shows(replication, 'role:slave') or shows(info('persistence'), 'aof_enabled:0') and not shows(ARGV[2], '` + ownLog + `')
	or followed and not bounded and not shows(ARGV[2], '` + vouched + `') then
	return nil
end
`
	// naming finds the history's name. Redis's own identifiers will not do: run_id
	// changes in every restart, and master_replid also when a first replica connects.
	// So each write leaves a note of the name and of the server that made it, in a
	// field that is no record's key. The name stays, unless this server has been
	// promoted since, which sets master_replid2, or is another process while the
	// writer could have had a replica: a promoted one forgets that in a restart.
	naming = `
local promotion = string.match(replication, 'master_replid2:0*([1-9a-f]%x*)')
local replicated = followed or bounded or shows(ARGV[2], '` + sentinel + `')
local noted = redis.call('HGET', KEYS[1], '@history') or ''
local name, oldRun, oldPromotion, wasReplicated = string.match(noted, '^(%S+) (%S+) (%S+) (%S+)$')
if not name or promotion and promotion ~= oldPromotion or run and run ~= oldRun and wasReplicated == 'true' then
	name = (run or 'hidden') .. '/' .. (promotion or '0')
end
local note = table.concat({name, run or oldRun or '0', promotion or oldPromotion or '0', tostring(replicated)}, ' ')
`
	historyScript = guard + naming + `return {name, tostring(replicated), string.match(server, 'server_time_usec:(%d+)') or ''}`

	getScript = guard + `return {redis.call('HGET', KEYS[1], ARGV[3]) or nil}`

	listScript = guard + `
local keys = redis.call('ZRANGEBYLEX', KEYS[2], ARGV[3], ARGV[4], 'LIMIT', 0, ARGV[5])
local reply = {}
if #keys > 0 then
	for i, value in ipairs(redis.call('HMGET', KEYS[1], unpack(keys))) do
		reply[2*i-1], reply[2*i] = keys[i], value or ''
	end
end
return reply`

	// ARGV[6] and ARGV[7], if given, are the required history's Server and Data.
	// The record is written last: a script that fails halfway is not undone.
	swapScript = guard + naming + `
if ARGV[6] and (ARGV[6] ~= name or ARGV[7] ~= '') then return {} end
if (redis.call('HGET', KEYS[1], ARGV[3]) or '') ~= ARGV[4] then return {} end
if note ~= noted then redis.call('HSET', KEYS[1], '@history', note) end
if ARGV[4] == '' then redis.call('ZADD', KEYS[2], 0, ARGV[3]) end
redis.call('HSET', KEYS[1], ARGV[3], ARGV[5])
return {'swapped'}`
)

// The words of ARGV[2].
const (
	sentinel = "sentinel" // the client follows a failover
	vouched  = "vouched"  // replicas need no bound
	ownLog   = "ownlog"   // the server is durable without an append-only file
)

var errUnverified = errors.New("the server changed while its settings were being read: try again")

// sentOnce is a command that go-redis never sends again. A repeated swap would
// conflict with its own first copy, and report an applied write as refused.
type sentOnce struct{ *redis.StringSliceCmd }

func (sentOnce) NoRetry() bool { return true }

// eval runs a script, or returns errUnverified with nothing done.
func (s *Store) eval(ctx context.Context, node *redis.Client, script string, args []string) ([]string, error) {
	server := s.verified.Load()
	if server == nil {
		return nil, errUnverified
	}
	words := []any{"eval", script, 2, s.records, s.keys, server.runID, server.stated}
	for _, arg := range args {
		words = append(words, arg)
	}
	cmd := redis.NewStringSliceCmd(ctx, words...)
	var send redis.Cmder = cmd
	if script == swapScript {
		send = sentOnce{cmd}
	}
	err := node.Process(ctx, send)
	if errors.Is(err, redis.Nil) {
		return nil, errUnverified
	}
	return cmd.Val(), err
}
