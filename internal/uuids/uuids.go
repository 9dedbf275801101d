// Package uuids makes UUIDs for the command and the server.
package uuids

import (
	"fmt"

	"github.com/google/uuid"
)

// A Version is a kind of UUID that firn makes.
type Version int

// The versions.
const (
	V7 Version = iota // starts with the time; the default
	V4                // all random
)

// ParseVersion reads a version's number, with or without a v before it.
func ParseVersion(s string) (Version, error) {
	switch s {
	case "7", "v7":
		return V7, nil
	case "4", "v4":
		return V4, nil
	}
	return 0, fmt.Errorf("%.40q is not a version that firn makes: use 7 or 4", s)
}

// Append appends a new UUID's text to dst.
func (v Version) Append(dst []byte) []byte {
	generate := uuid.NewV7
	if v == V4 {
		generate = uuid.NewRandom
	}
	return append(dst, uuid.Must(generate()).String()...) // crypto/rand does not fail
}
