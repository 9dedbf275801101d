package httpapi

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/firnid/firn/internal/decode"
	"github.com/firnid/firn/internal/server/service"
)

// A decoded is what "firn decode --json" prints, and what it takes to draw the ID's bits.
type decoded struct {
	ID      string          `json:"id"`
	Time    string          `json:"time,omitzero"`
	Fields  json.RawMessage `json:"fields,omitzero"`
	Kind    string          `json:"kind"`
	Layout  string          `json:"layout,omitzero"`
	Bits    []bitField      `json:"bits,omitzero"`
	Warning string          `json:"warning,omitzero"`

	// A serial's.
	Pattern string `json:"pattern,omitzero"`
	Period  string `json:"period,omitzero"`
	Member  string `json:"member,omitzero"`
	Number  string `json:"number,omitzero"`
}

// A bitField is one field of an ID, the time included.
type bitField struct {
	Name  string `json:"name"`
	Width int    `json:"width"`
	Value int64  `json:"value,string"`
}

func (c call) decode() error {
	form, err := c.form()
	if err != nil {
		return err
	}
	reader, err := c.svc.Reader(c.ctx(), c.access, c.params.Get("space"), c.params.Get("layout"), form)
	if err != nil {
		return err
	}
	if reader.Serials != nil {
		return c.decodeSerial(reader)
	}
	layout := reader.Layout
	decoder := decode.New(layout, form, time.UTC)
	reading, err := decoder.Decode(c.value)
	if err != nil {
		return c.invalid("%w", err)
	}
	d := decoded{Kind: [...]string{decode.Integer: "integer", decode.UUIDv7: "uuidv7", decode.ULID: "ulid"}[reading.Kind]}
	if err := json.Unmarshal(decoder.AppendJSON(nil, reading), &d); err != nil {
		return err
	}
	if reading.Kind == decode.Integer {
		d.Layout = layout.String()
		for _, f := range layout.Fields() {
			d.Bits = append(d.Bits, bitField{f.Name, f.Bits, f.Of(reading.ID)})
		}
	}
	if now := time.Now(); !decoder.Plausible(reading, now) {
		d.Warning = decoder.Doubt(reading, now)
	}
	return sendJSON(c, http.StatusOK, jsonType, d)
}

func (c call) decodeSerial(reader service.Reader) error {
	serial, err := reader.Serials.Decode(c.value)
	if err != nil {
		return c.invalid("%w", err)
	}
	d := decoded{Kind: "serial", Pattern: reader.Pattern}
	if err := json.Unmarshal(reader.Serials.AppendJSON(nil, serial), &d); err != nil {
		return err
	}
	return sendJSON(c, http.StatusOK, jsonType, d)
}
