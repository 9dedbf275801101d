// Package gate lets a server's clients use its store, and checks each read and
// swap against their token.
//
// A token that may only reserve runs firn's own logic, in its own process, on
// the records of its spaces. It can spoil those spaces, as it could by issuing
// any number that it likes. It cannot see another space, or change a definition,
// a floor or the era. Where that logic needs such a write, the server makes it.
package gate

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/storewire"
)

// A Gate is safe for concurrent use.
type Gate struct {
	svc   *service.Service
	store firn.Store
}

// New returns a gate to the service's store.
func New(svc *service.Service) *Gate { return &Gate{svc, svc.Store()} }

// A visit is one request.
type visit struct {
	*Gate
	storewire.Request
	access  *service.Access
	watcher *era.Watcher
	view    *era.View
}

// Do answers one method of package storewire.
func (g *Gate) Do(ctx context.Context, access *service.Access, method string, request storewire.Request) (storewire.Reply, error) {
	if !access.MayReserve() {
		return storewire.Reply{}, g.svc.Refuse(service.Forbidden, "the server offers its store only to a token with +reserve or +admin: add one to its tokens")
	}
	ctx, cancel := context.WithTimeout(ctx, service.MaxWait)
	defer cancel()
	v := visit{Gate: g, Request: request, access: access, watcher: g.svc.Watcher()}
	defer v.watcher.Leave()
	reply, err := v.do(ctx, method)
	if errors.Is(err, firn.ErrConflict) {
		reply.Conflict, err = true, nil
	}
	if err != nil {
		return reply, g.svc.Refuse(service.KindOf(err), "%w", err)
	}
	reply.Origin = v.view.Era.Origin
	return reply, nil
}

func (v *visit) do(ctx context.Context, method string) (reply storewire.Reply, err error) {
	// Clients ask for the history before they read the era, which is how that stays current.
	if v.view, err = v.watcher.Named(ctx, method == storewire.History); err != nil {
		return reply, err
	}
	if v.Origin != "" && v.Origin != v.view.Era.Origin {
		return reply, service.Errorf(service.Moved, "the server has another store than when this process started: list only servers of one store, or after a move restart the process")
	}
	switch method {
	case storewire.History:
		h := v.view.History()
		reply = storewire.Reply{History: storewire.Name{Server: h.Server, Data: h.Data}, Rebuilds: h.Rebuilds, Failover: uint8(h.Failover), Now: h.Now}
	case storewire.Get:
		reply.Value, err = v.get(ctx)
	case storewire.Page:
		reply.Records, err = v.page(ctx)
	case storewire.Swap:
		err = v.swap(ctx)
	default:
		err = service.Errorf(service.NotFound, "a store has no method %.40q", method)
	}
	return reply, err
}

var keyForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.:*-]+(/[\w.:*-]+)*$`) })

const (
	longestKey   = 200
	longestValue = 4 << 10
)

func (v *visit) checkKey() error {
	if len(v.Key) > longestKey || !keyForm().MatchString(v.Key) {
		return service.Errorf(service.Invalid, `a key has up to %d letters, digits and "_.:*-", in parts that are joined by "/"`, longestKey)
	}
	return nil
}

// spaceOf returns the name of the space that a key belongs to, or "".
func spaceOf(key string) string {
	for _, prefix := range []string{record.SpacePrefix, record.OwnNotes, record.TroubleNotes} {
		if name, ok := strings.CutPrefix(key, prefix); ok && !strings.Contains(name, "/") {
			return name
		}
	}
	if parts := strings.Split(key, "/"); len(parts) == 3 && (strings.HasPrefix(key, record.SlotPrefix(parts[1])) || strings.HasPrefix(key, record.PeriodPrefix)) {
		return parts[1]
	}
	return ""
}

// covers reports whether the token covers a key's space.
func (v *visit) covers(key string) bool {
	name := spaceOf(key)
	return name != "" && v.access.Allows(name)
}

// ownsAll reports whether the token may do anything at all.
func (v *visit) ownsAll() bool { return v.access.MayAdminister() && v.access.Unlimited() }

func (v *visit) errUncovered() error {
	return service.Errorf(service.Forbidden, "the token does not cover space %q", spaceOf(v.Key))
}

func (v *visit) get(ctx context.Context) ([]byte, error) {
	if err := v.checkKey(); err != nil {
		return nil, err
	}
	whole := v.ownsAll() || v.covers(v.Key)
	family, isSpace := strings.CutPrefix(v.Key, record.SpacePrefix)
	if !whole && v.Key != record.EraKey && (!isSpace || !v.access.AllowsAMemberOf(family)) {
		return nil, v.errUncovered()
	}
	value, err := v.store.Get(ctx, v.Key)
	if err != nil {
		return nil, errs.Store("reading "+v.Key, err)
	}
	if whole || value == nil {
		return value, nil
	}
	// Other spaces' shuffles follow from these two.
	r, err := record.Decode(v.Key, value)
	if err != nil {
		return nil, err
	}
	if r.Counter.Key = ""; r.Era != nil {
		r.Era.Secret = ""
	}
	return json.Marshal(r.Record)
}
