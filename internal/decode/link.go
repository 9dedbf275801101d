package decode

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/oklog/ulid/v2"

	"github.com/firnid/firn"
)

// minLinkDigits tells an ID from a link's other numbers, such as a page, a date or Unix seconds.
const minLinkDigits = 11

var (
	linkStart = lazyRegexp(`^(?i)(https?://|([a-z0-9-]+\.)+[a-z]{2,}(:\d+)?/)`)
	// A word of a link, with the dots that show where a display cut it short.
	linkWord = lazyRegexp(`(?i)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]+)(…|\.\.\.)?`)
	// What comes before a post's ID, in a path that may also have its author's or its channel's.
	beforePost   = lazyRegexp(`^(.*/status(es)?|/channels/(\d+|@me)(/\d+)?)/`)
	mastodonPath = lazyRegexp(`^(/deck)?/@[^/]+/\d+/?$|/users/[^/]+/statuses/\d+`)
	pixelfedPath = lazyRegexp(`^/(p/[^/]+|i/web/post)/\d+/?$`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// parseLink reads a web address, which may lack its scheme or stand in <>.
func parseLink(text string) (*url.URL, bool) {
	text = strings.Trim(text, "<>")
	if !linkStart().MatchString(text) || strings.ContainsFunc(text, unicode.IsSpace) {
		return nil, false
	}
	if start := strings.ToLower(linkStart().FindString(text)); !strings.HasSuffix(start, "://") {
		text = "https://" + text
	}
	link, err := url.Parse(text)
	return link, err == nil
}

// decodeLink reads the one ID in a link. It never fetches anything.
func (d *Decoder) decodeLink(link *url.URL) (Reading, error) {
	if d.form != firn.Decimal {
		return Reading{}, fmt.Errorf("a %s ID cannot be told from a link's other words: give the ID alone", d.form)
	}
	text, err := idIn(link)
	if err != nil {
		return Reading{}, err
	}
	r, err := d.decodeBare(text)
	if err != nil || r.Kind != Integer {
		return r, err
	}
	// The wrong layout often gives a plausible date, but here the right one is known.
	service := serviceOf(link)
	for _, n := range namedLayouts() {
		if t := n.layout.Time(r.ID); n.name == service && n.fits(r.ID, time.Now()) && !t.Equal(r.Time) {
			return Reading{}, fmt.Errorf("the link looks like %s's, whose layout gives ID %d the date %s, and layout %s another time: use layout %[1]s, or give the ID alone",
				service, r.ID, t.Format(time.DateOnly), d.layout)
		}
	}
	return r, nil
}

// idIn looks in the path, and only then in the rest, which mostly tracks the reader.
func idIn(link *url.URL) (string, error) {
	rest, _ := url.QueryUnescape(link.RawQuery) // which is empty if it is malformed
	rest += "#" + link.Fragment
	path := beforePost().ReplaceAllString(link.Path, "")
	if lower := strings.ToLower(rest); strings.Contains(lower, "comment") || strings.Contains(lower, "reply") {
		path += "?" + rest // the link may mean the post or the answer
	}
	for _, part := range []string{path, rest} {
		var ids []string
		for _, match := range linkWord().FindAllStringSubmatch(part, -1) {
			switch word, cut := match[1], match[2] != ""; {
			case cut && isDigits(word):
				return "", errors.New("the link was cut short inside its ID: copy the link's address, not its text")
			case isID(word) && !slices.Contains(ids, word):
				ids = append(ids, word)
			}
		}
		if len(ids) == 1 {
			return ids[0], nil
		} else if len(ids) > 1 {
			return "", fmt.Errorf("the link has %d IDs (%.200s): give the one that you mean", len(ids), strings.Join(ids, ", "))
		}
	}
	return "", fmt.Errorf("the link has no number of %d digits or more, UUID or ULID: give the ID alone, or for a short link the address that it leads to", minLinkDigits)
}

func isID(word string) bool {
	if isDigits(word) {
		return len(word) >= minLinkDigits
	}
	_, notULID := ulid.ParseStrict(word)
	return notULID == nil || strings.Contains(word, "-") // only a UUID has a hyphen
}

// serviceOf returns the name of the layout that a link's site uses, or "".
func serviceOf(link *url.URL) string {
	labels := strings.Split(strings.ToLower(link.Hostname()), ".")
	switch strings.Join(labels[max(len(labels)-2, 0):], ".") {
	case "x.com", "twitter.com":
		return "twitter"
	case "discord.com", "discordapp.com":
		return "discord"
	}
	switch { // these two run on any host
	case mastodonPath().MatchString(link.Path):
		return "mastodon"
	case pixelfedPath().MatchString(link.Path):
		return "pixelfed"
	}
	return ""
}
