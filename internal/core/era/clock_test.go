package era

import (
	"testing"
	"time"

	"github.com/firnid/firn/internal/core/record"
)

// A host whose clock drifts keeps step with itself, so only its peer can stop it.
func TestADriftingHostIsOutvoted(t *testing.T) {
	for _, alone := range []bool{true, false} {
		era := record.Era{Origin: "o"}
		var agreed [2]*View
		look := func(host int, ahead time.Duration) error {
			now := time.Now()
			v := &View{Era: era, clocked: true, asked: now, history: History{Now: now.Add(-ahead)}}
			v.Era.Clock = v.vouch(agreed[host])
			if era = v.Era; v.agrees() {
				agreed[host] = v
			}
			_, err := v.CheckClock(now)
			return err
		}
		for ahead := time.Duration(0); ahead < 5*time.Minute; ahead += 700 * time.Millisecond {
			if err := look(0, ahead); (err != nil) != (!alone && ahead > Tolerance) && (ahead-Tolerance).Abs() > time.Second {
				t.Fatalf("alone %v, %v ahead: %v", alone, ahead, err)
			}
			if !alone {
				if err := look(1, 0); err != nil {
					t.Fatalf("the right host, when the other is %v ahead: %v", ahead, err)
				}
			}
		}
	}
}
