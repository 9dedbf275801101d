package firnstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/firnid/firn/internal/storewire"
)

// longestReply has room for a page of the largest values.
const longestReply = storewire.MostRecords * 6 << 10

// A refusal is an answer that every server of the store would give.
type refusal struct{ error }

// call asks the host in use, and after a failure the others in turn.
//
// Invariant: a swap goes to another host only if it never reached this one. Had
// it been applied, the next would report a conflict for a write that took place.
func (s *Store) call(ctx context.Context, method string, request storewire.Request) (storewire.Reply, error) {
	request.Origin = s.origin
	hosts, start := uint64(len(s.opts.Hosts)), s.current.Load()
	var failures []error
	for turn := start; turn < start+hosts; turn++ {
		reply, err := s.ask(ctx, s.opts.Hosts[turn%hosts], method, request)
		if _, refused := errors.AsType[refusal](err); err == nil || refused || errors.Is(err, context.Canceled) {
			return reply, err
		}
		failures = append(failures, err)
		s.current.CompareAndSwap(turn, turn+1) // also after a time-out, so that a silent host costs one call
		network, _ := errors.AsType[*net.OpError](err)
		if unsent := network != nil && network.Op == "dial"; ctx.Err() != nil || method == storewire.Swap && !unsent {
			break
		}
	}
	return storewire.Reply{}, errors.Join(failures...)
}

// ask makes one request of one host.
func (s *Store) ask(ctx context.Context, host, method string, request storewire.Request) (storewire.Reply, error) {
	status, body, err := s.post(ctx, host, method, request)
	if err != nil {
		return storewire.Reply{}, fmt.Errorf("%s: %w", host, err)
	}
	var answer struct {
		storewire.Reply
		Detail string `json:"detail"`
	}
	switch err = json.Unmarshal(body, &answer); {
	case err == nil && status == http.StatusOK && answer.Origin != "":
		return answer.Reply, nil
	case answer.Detail == "" || status == http.StatusNotFound:
		err = fmt.Errorf("%s answered %d %.100q: check that this is the HTTP port of an up-to-date firn server, and whether it has TLS", host, status, bytes.TrimSpace(body))
	case status == http.StatusBadRequest || status == http.StatusForbidden:
		err = refusal{errors.New(answer.Detail)}
	default: // Even a token may be known to another host, while a new file is on its way to this one.
		err = fmt.Errorf("%s: %s", host, answer.Detail)
	}
	return storewire.Reply{}, err
}

func (s *Store) post(ctx context.Context, host, method string, request storewire.Request) (status int, body []byte, err error) {
	target := url.URL{Scheme: "http", Host: host, Path: storewire.Path + method}
	if s.opts.TLS != nil {
		target.Scheme = "https"
	}
	if body, err = json.Marshal(request); err != nil {
		return 0, nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	post.Header.Set("Authorization", "Bearer "+s.opts.Token)
	post.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(post)
	if err != nil {
		return 0, nil, errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, longestReply))
	return response.StatusCode, body, err
}
