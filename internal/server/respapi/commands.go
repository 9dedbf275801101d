package respapi

import (
	"maps"
	"slices"
	"strings"

	"github.com/firnid/firn/internal/server/service"
)

// A command is one that the server knows.
type command struct {
	usage       string
	least, most int // arguments
	run         func(c *session, args [][]byte)
	issues      form // of its IDs, if it gives any
	public      bool // it needs no token
	inMulti     inMulti
}

// An inMulti says what becomes of a command inside a transaction.
type inMulti uint8

const (
	queued inMulti = iota
	immediate
	barred
)

// commands returns the commands by their names in lower case.
func commands() map[string]*command {
	byName := map[string]*command{}
	for _, cmd := range []*command{
		{usage: "NEXT space [n] [KEY k]", least: 1, most: 4, run: (*session).next, issues: text},
		{usage: "INCR space", least: 1, most: 1, issues: integer}, // always joins a series
		{usage: "INCRBY space n", least: 2, most: 2, run: (*session).incrBy, issues: integer},

		{usage: "GET key", least: 1, most: 1, run: (*session).get},
		{usage: "EXISTS key...", least: 1, most: maxWords, run: (*session).exists},
		{usage: "TYPE key", least: 1, most: 1, run: (*session).typeOf},
		{usage: "TTL|PTTL|EXPIRETIME|PEXPIRETIME key", least: 1, most: 1, run: (*session).timeToLive},
		{usage: "EXPIRE|PEXPIRE|EXPIREAT|PEXPIREAT key time [NX|XX|GT|LT]", least: 2, most: 4, run: (*session).keepForever},
		{usage: "PERSIST key", least: 1, most: 1, run: (*session).keepForever},
		{usage: "SET key value [NX] [EX|PX|EXAT|PXAT time|KEEPTTL]", least: 2, most: 5, run: (*session).set},
		{usage: "SETEX|PSETEX key time value", least: 3, most: 3, run: (*session).setExpiring},
		{usage: "SETNX key value", least: 2, most: 2, run: (*session).setIfAbsent},

		{usage: "MULTI", run: (*session).multi, inMulti: immediate},
		{usage: "EXEC", run: (*session).exec, inMulti: immediate},
		{usage: "DISCARD", run: (*session).discard, inMulti: immediate},

		{usage: "AUTH [user] token", least: 1, most: 2, run: (*session).auth, public: true, inMulti: barred},
		{usage: "HELLO [2|3 [AUTH user token] [SETNAME name]]", most: 6, run: (*session).hello, public: true, inMulti: barred},
		{usage: "QUIT", most: maxWords, run: (*session).leave, public: true, inMulti: immediate},
		{usage: "PING [text]", most: 1, run: (*session).ping},
		{usage: "ECHO text", least: 1, most: 1, run: (*session).ping},
		{usage: "SELECT 0", least: 1, most: 1, run: (*session).selectDatabase},
		{usage: "INFO [section...]", most: maxWords, run: (*session).info},
		{usage: "CLIENT ID|GETNAME|SETNAME name|SETINFO key value", least: 1, most: maxWords, run: (*session).client},
		{usage: "CONFIG GET name...", least: 1, most: maxWords, run: (*session).config},
		{usage: "COMMAND [COUNT|DOCS]", most: maxWords, run: (*session).listCommands},
	} {
		names, _, _ := strings.Cut(cmd.usage, " ")
		for name := range strings.SplitSeq(strings.ToLower(names), "|") {
			byName[name] = cmd
		}
	}
	return byName
}

// find returns the command with a name in any case, or nil.
func (s *Server) find(name []byte) *command {
	var lower [len("pexpiretime")]byte
	if len(name) > len(lower) {
		return nil
	}
	for i, c := range name {
		lower[i] = c | 0x20 // only letters become letters
	}
	return s.commands[string(lower[:len(name)])]
}

// single returns the form of the reply if words ask for just one ID, and else none.
func (cmd *command) single(words [][]byte) form {
	if cmd != nil && len(words)-1 == cmd.least && (len(words) == 2 || len(words) == 3 && string(words[2]) == "1") {
		return cmd.issues
	}
	return none
}

func (c *session) unknown(name []byte) {
	hint := "firn only issues IDs, with NEXT space [n], INCR space and INCRBY space n"
	switch strings.ToLower(string(name)) {
	case "getset", "del", "unlink", "decr", "decrby":
		hint = `a counter never goes back: make one with "firn create NAME --counter", and move it on with "firn raise"`
	case "cluster", "sentinel":
		c.declineProbe("unknown command '%s': firn is not a cluster: connect to any one server, as to a single Redis", name)
		return
	}
	c.invalid("unknown command '%.40s': %s", name, hint)
}

func (c *session) unknownSubcommand(command string, name []byte) {
	c.declineProbe("unknown subcommand '%.40s': use %s", name, c.server.commands[command].usage)
}

// declineProbe refuses what clients try as they connect. They know the code and
// the first words, which are those of Redis, and go on without.
func (c *session) declineProbe(format string, args ...any) {
	c.fail("ERR", c.service.Refuse(service.Invalid, format, args...).Error())
}

func (c *session) listCommands(args [][]byte) {
	all := c.server.commands
	switch {
	case len(args) == 0:
		c.array(len(all))
		for _, name := range slices.Sorted(maps.Keys(all)) {
			c.describe(name, all[name])
		}
	case is(args[0], "COUNT"):
		c.integer(int64(len(all)))
	case is(args[0], "DOCS"):
		c.pairs(0)
	default:
		c.unknownSubcommand("command", args[0])
	}
}

// describe writes a command's name, arity, flags, and first key, last key and step.
func (c *session) describe(name string, cmd *command) {
	arity, key := int64(cmd.least+1), int64(0)
	if cmd.most > cmd.least {
		arity = -arity
	}
	c.array(6)
	c.bulk(name)
	c.integer(arity)
	if cmd.issues != none {
		key = 1
		c.array(1)
		c.status("write")
	} else {
		c.array(0)
	}
	for range 3 {
		c.integer(key)
	}
}
