package httpapi

import (
	"encoding/json"
	"net/http"

	"github.com/firnid/firn/internal/storewire"
)

// store answers package firnstore.
func (c call) store() error {
	var request storewire.Request
	if err := json.Unmarshal(c.r.PostBody(), &request); err != nil {
		return c.invalid("the body is not a store's request: this route is for firn:// URLs")
	}
	reply, err := c.gate.Do(c.ctx(), c.access, c.value, request)
	if err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, jsonType, reply)
}
