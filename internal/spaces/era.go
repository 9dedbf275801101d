package spaces

import "github.com/firnid/firn"

// An EraStatus is a store's era as the command and the server show it.
type EraStatus struct {
	Number  int64         `json:"number"`
	State   firn.EraState `json:"state"`
	Began   string        `json:"began,omitzero"`
	Opens   string        `json:"opens,omitzero"`
	Limited bool          `json:"limited"`
	MovedTo string        `json:"movedTo,omitzero"`
	Remedy  string        `json:"remedy,omitzero"` // what is refused, and what to do
}

// EraStatusOf describes era, or returns nil if it has not been read.
func EraStatusOf(era firn.Era) *EraStatus {
	if era.State == "" {
		return nil
	}
	s := &EraStatus{Number: era.Number, State: era.State, Limited: era.Limited, MovedTo: Printable(era.MovedTo)}
	if !era.Began.IsZero() {
		s.Began = FormatTime(era.Began)
	}
	if !era.Opens.IsZero() {
		s.Opens = FormatTime(era.Opens)
	}
	if era.Err != nil {
		s.Remedy = Printable(era.Err.Error())
	}
	return s
}
