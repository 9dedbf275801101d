package grpcapi

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/decode"
	"github.com/firnid/firn/internal/server/service"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

func (s *idService) Decode(ctx context.Context, req *firnv1.DecodeRequest) (*firnv1.DecodeResponse, error) {
	access, err := s.authenticate(ctx)
	if err != nil {
		return nil, err
	}
	form, err := firn.ParseForm(cmp.Or(req.GetFormat(), firn.Decimal.String()))
	if err != nil {
		return nil, s.svc.Refuse(service.Invalid, "%w", err)
	}
	reader, err := s.svc.Reader(ctx, access, req.GetSpace(), req.GetLayout(), form)
	if err != nil {
		return nil, err
	}
	if reader.Serials != nil {
		return s.decodeSerial(reader, req.GetId())
	}
	layout := reader.Layout
	decoder := decode.New(layout, form, time.UTC)
	reading, err := decoder.Decode(req.GetId())
	if err != nil {
		return nil, s.svc.Refuse(service.Invalid, "%w", err)
	}

	reply := &firnv1.DecodeResponse{Id: reading.Text, Time: timestamppb.New(reading.Time)}
	if !reply.Time.IsValid() {
		return nil, s.svc.Refuse(service.Invalid, "the ID's time is in the year %d, which a timestamp cannot hold: check the ID and its layout", reading.Time.Year())
	}
	if now := time.Now(); !decoder.Plausible(reading, now) {
		reply.Doubt = decoder.Doubt(reading, now)
	}
	if reading.Kind == decode.Integer {
		reply.Id, reply.Layout = firn.Decimal.Format(reading.ID), layout.String()
		for _, f := range layout.Fields() {
			reply.Fields = append(reply.Fields, &firnv1.Field{Name: f.Name, Bits: int32(f.Bits), Value: f.Of(reading.ID)})
		}
	}
	return reply, nil
}

func (s *idService) decodeSerial(reader service.Reader, text string) (*firnv1.DecodeResponse, error) {
	serial, err := reader.Serials.Decode(text)
	if err != nil {
		return nil, s.svc.Refuse(service.Invalid, "%w", err)
	}
	reply := &firnv1.DecodeResponse{Id: serial.Text, Parts: &firnv1.Parts{Pattern: reader.Pattern, Period: serial.Period, Member: serial.Member, Number: serial.N}}
	if serial.Period != "" {
		reply.Time = timestamppb.New(serial.Time)
	}
	return reply, nil
}
