// Package service is the server without its protocols: it checks tokens, opens
// spaces, applies limits and counts. Each protocol is an adapter over it.
package service

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/openset"
	"github.com/firnid/firn/internal/spaces"
)

// The limits that every protocol shares.
const (
	// MaxBatch is the most IDs that one request can list.
	MaxBatch = 100_000
	// MaxBlock is the most numbers that one request can reserve as a block.
	MaxBlock = 1_000_000_000
	// MaxPending is how many bytes of requests all connections together can have
	// waiting, in pipelines and transactions.
	MaxPending = 16 << 20
	// MaxWait is how long a request waits for the store, the clock or memory.
	MaxWait = 10 * time.Second

	DefaultMaxConnections = 10_000
	DefaultMaxSpaces      = openset.DefaultLimit
	DefaultIdleTimeout    = openset.DefaultIdleTimeout
)

// Config adjusts a Service. The zero Config serves anyone, within the default limits.
type Config struct {
	// Tokens says who may use which spaces. With nil, no token is needed.
	Tokens *Tokens
	// MaxConnections limits open connections, over all protocols.
	MaxConnections int
	// MaxSpaces limits how many spaces are open at once.
	MaxSpaces int
	// IdleTimeout is when a silent connection ends, and an unused member of a family is closed.
	IdleTimeout time.Duration
	// MinHold and MaxHold are those of [firn.Options], for every space.
	MinHold, MaxHold time.Duration
	Logger           *slog.Logger
}

// A Service issues the IDs of one store's spaces. It is safe for concurrent use.
type Service struct {
	config Config
	store  firn.Store
	era    *firn.EraWatcher // keeps the beat going while no space is open
	anyone Access

	set          *openset.Set[*OpenSpace]
	directory    *directory
	batches      batchPools
	refusals     [kindCount]atomic.Uint64
	probe        shared[firn.Era]
	inspections  shared[spaces.Status]
	openings     shared[*OpenSpace] // repeats a failure to later callers
	clockRefused atomic.Bool        // a request has failed for this host's clock
	draining     atomic.Bool

	memory      ration // in IDs, for large batches
	places      ration // for spaces that are open, or were found and are being opened
	attempts    ration // for openings in progress
	pending     ration // in bytes
	connections ration
	surplus     ration // for connections beyond the limit

	closedCounts map[string]Usage // by label: the counts of spaces that were closed; guarded by the set's lock
}

// New returns a service over store. It opens each space at its first use.
func New(store firn.Store, config Config) *Service {
	config.MaxConnections = cmp.Or(config.MaxConnections, DefaultMaxConnections)
	config.MaxSpaces = cmp.Or(config.MaxSpaces, DefaultMaxSpaces)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, DefaultIdleTimeout)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Service{
		config: config, store: store, directory: newDirectory(store),
		memory: ration{limit: batchMemory}, places: ration{limit: int64(config.MaxSpaces)}, attempts: ration{limit: maxOpenings},
		connections: ration{limit: int64(config.MaxConnections)}, surplus: ration{limit: MaxSurplus, rolling: true}, pending: ration{limit: MaxPending},
		closedCounts: map[string]Usage{},
	}
	s.era = firn.WatchEra(store, config.Logger)
	s.set = s.newSet()
	return s
}

// Config returns the service's settings, with defaults filled in.
func (s *Service) Config() Config { return s.config }

// Store returns the store that the service issues from.
func (s *Service) Store() firn.Store { return s.store }

// Watcher returns the watcher behind [Service.Era]. The caller must leave it.
func (s *Service) Watcher() *era.Watcher { return era.Join(era.Store{Store: s.store}) }

// Era returns the store's era, as of a few seconds ago. It does not use the store.
func (s *Service) Era() firn.Era { return s.era.Era() }

// Drain makes Ready fail from now on. Requests are still served.
func (s *Service) Drain() { s.draining.Store(true) }

// Close closes every space, which gives slots and unused numbers back. It does
// not close the store.
func (s *Service) Close() error {
	defer s.era.Close()
	s.Drain()
	return s.set.Close()
}

// spaces returns the open spaces, in no order.
func (s *Service) spaces() (open []*OpenSpace) {
	for _, space := range s.set.Open.Range {
		open = append(open, space.(*OpenSpace))
	}
	return open
}
