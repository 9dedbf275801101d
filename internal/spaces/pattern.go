package spaces

import (
	"github.com/firnid/firn"
	"github.com/firnid/firn/pattern"
)

// NextText returns a counter's next number in its pattern, or "" if it has no
// pattern, or no next number that can be known.
func NextText(space firn.Space) string {
	if space.Counter.Pattern == "" || space.Next == 0 || space.Family {
		return ""
	}
	p, err := pattern.New(space.Counter.Pattern, space.Counter.Zone)
	if err != nil {
		return ""
	}
	start, _ := p.Start(space.Period)
	text, _ := p.Format(pattern.Parts{Time: start, Member: space.Member, N: int64(space.Next)}) // drawing it would give the error
	return text
}
