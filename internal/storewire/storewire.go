// Package storewire is what a firn server and package firnstore say to each other
// over HTTP: each method of a store is one POST, with JSON both ways.
package storewire

import "time"

// Path starts each route, which ends in the name of a method.
const Path = "/v1/store/"

// The methods.
const (
	Get     = "get"
	Page    = "page"
	Swap    = "swap"
	History = "history"
)

// MostRecords is the most that one page has.
const MostRecords = 500

// A Request has the arguments of one method.
type Request struct {
	// Origin names the store that the caller has met. A server of another refuses.
	Origin string `json:"origin,omitzero"`

	Key string `json:"key,omitzero"`

	Prefix string `json:"prefix,omitzero"`
	After  string `json:"after,omitzero"`
	Limit  int    `json:"limit,omitzero"`

	Old     []byte `json:"old,omitzero"`
	New     []byte `json:"new,omitzero"`
	Require *Name  `json:"require,omitzero"`
}

// A Name is the part of a history that a swap can require.
type Name struct {
	Server string `json:"server"`
	Data   string `json:"data"`
}

// A Reply has the results of one method. An error is an HTTP status, with a problem's "detail".
type Reply struct {
	Origin string `json:"origin"`

	Value    []byte            `json:"value,omitzero"`
	Records  map[string][]byte `json:"records,omitzero"`
	Conflict bool              `json:"conflict,omitzero"`

	History  Name      `json:"history,omitzero"`
	Rebuilds bool      `json:"rebuilds,omitzero"`
	Failover uint8     `json:"failover,omitzero"`
	Now      time.Time `json:"now,omitzero"`
}
