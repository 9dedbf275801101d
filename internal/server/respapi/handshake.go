package respapi

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
)

// This file has the commands that clients send on connecting and leaving.

const (
	// redisVersion is what clients are told, since they choose features by it.
	redisVersion = "7.0.0"
	// maxClientName is in bytes.
	maxClientName = 256
)

// login reports whether a token is good, and writes an error if not. As in Redis,
// a failure leaves the connection's rights as they were.
func (c *session) login(token []byte) bool {
	access, err := c.service.Authenticate(string(token))
	if err != nil {
		c.fail("WRONGPASS", err.Error())
		return false
	}
	if !c.admit(access) {
		return false
	}
	c.access, c.link.trusted = access, true
	return true
}

// auth ignores a user's name: the token says who the caller is.
func (c *session) auth(args [][]byte) {
	if c.login(args[len(args)-1]) {
		c.ok()
	}
}

func (c *session) hello(args [][]byte) {
	resp3, name := c.resp3, []byte(c.name)
	if len(args) > 0 {
		if resp3 = is(args[0], "3"); !resp3 && !is(args[0], "2") {
			c.fail("NOPROTO", "unsupported protocol version: use 2 or 3")
			return
		}
		args = args[1:]
	}
	for len(args) > 0 {
		switch {
		case is(args[0], "AUTH") && len(args) >= 3:
			if !c.login(args[2]) {
				return
			}
			args = args[3:]
		case is(args[0], "SETNAME") && len(args) >= 2:
			name, args = args[1], args[2:]
		default: // not quoted, as it may be a token
			c.invalid("syntax error: use %s", c.server.commands["hello"].usage)
			return
		}
	}
	if c.access == nil {
		c.needToken()
		return
	}
	if !c.setName(name) {
		return
	}
	protocol := int64(2)
	if c.resp3 = resp3; resp3 {
		protocol = 3
	}
	c.pairs(7)
	c.bulk("server", "firn", "version", redisVersion, "proto")
	c.integer(protocol)
	c.bulk("id")
	c.integer(c.id)
	c.bulk("mode", "standalone", "role", "master", "modules")
	c.array(0)
}

// setName reports whether a name is good, and writes an error if not.
func (c *session) setName(name []byte) bool {
	if len(name) > maxClientName || bytes.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		c.invalid("a client's name has at most %d ASCII characters, and no spaces", maxClientName)
		return false
	}
	c.name = string(name)
	return true
}

func (c *session) client(args [][]byte) {
	switch sub := args[0]; {
	case is(sub, "ID") && len(args) == 1:
		c.integer(c.id)
	case is(sub, "GETNAME") && len(args) == 1 && c.name == "":
		c.null()
	case is(sub, "GETNAME") && len(args) == 1:
		c.bulk(c.name)
	case is(sub, "SETNAME") && len(args) == 2:
		if c.setName(args[1]) {
			c.ok()
		}
	case is(sub, "SETINFO") && len(args) == 3:
		c.ok()
	default:
		c.unknownSubcommand("client", sub)
	}
}

func (c *session) ping(args [][]byte) {
	if len(args) == 0 {
		c.status("PONG")
	} else {
		c.bulk(string(args[0]))
	}
}

// selectDatabase refuses all but 0. In Redis one key is a separate counter in
// each database, and here they would silently be one.
func (c *session) selectDatabase(args [][]byte) {
	if !is(args[0], "0") {
		c.invalid("DB index is out of range: firn has only database 0, so drop the setting and keep spaces apart by name")
		return
	}
	c.ok()
}

// info gives no counts, so it tells a token that is limited to some spaces nothing about others.
func (c *session) info(args [][]byte) {
	wants := func(name string) bool {
		return slices.ContainsFunc(args, func(arg []byte) bool { return is(arg, name) })
	}
	all := len(args) == 0 || wants("default") || wants("all") || wants("everything")
	var sections []string
	for _, section := range [][]string{
		{"Server", "redis_version:" + redisVersion, "redis_mode:standalone", "server_name:firn", "firn_version:" + c.server.options.Version},
		{"Persistence", "loading:0"},
		{"Replication", "role:master", "connected_slaves:0"},
		{"Cluster", "cluster_enabled:0"},
	} {
		if all || wants(section[0]) {
			sections = append(sections, "# "+strings.Join(section, "\r\n")+"\r\n")
		}
	}
	c.bulk(strings.Join(sections, "\r\n"))
}

// config tells the two settings that clients act on. The time-out sets how often they ping.
func (c *session) config(args [][]byte) {
	if !is(args[0], "GET") || len(args) == 1 {
		c.unknownSubcommand("config", args[0])
		return
	}
	timeout := 0 // never
	if c.server.options.CloseIdle {
		timeout = max(int(c.service.Config().IdleTimeout.Seconds()), 1)
	}
	var found []string
	for _, setting := range [][]string{
		{"databases", "1"},
		{"timeout", fmt.Sprint(timeout)},
	} {
		if slices.ContainsFunc(args[1:], func(pattern []byte) bool {
			matched, _ := path.Match(strings.ToLower(string(pattern)), setting[0]) // a bad pattern matches nothing
			return matched
		}) {
			found = append(found, setting...)
		}
	}
	c.pairs(len(found) / 2)
	c.bulk(found...)
}

func (c *session) leave([][]byte) {
	c.ok()
	c.quit = true
}
