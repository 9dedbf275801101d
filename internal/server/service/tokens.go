package service

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
)

const shortestToken = 16

// Tokens says who may use which spaces. It keeps only hashes, so neither a
// log nor the time that a look-up takes can give a token away.
type Tokens struct {
	current atomic.Pointer[tokenTable]
}

// A tokenID is a token's hash. The zero one stands for callers who have none.
type tokenID [sha256.Size]byte

type tokenTable map[tokenID]*Access

// Access is what one caller may use. A nil Access allows nothing.
type Access struct {
	patterns []string // none: every space
	right    right

	token    tokenID
	replaced atomic.Bool // the tokens have changed since
}

// A right is what a token may do with the store itself. Each takes in those before.
type right int

const (
	drawOnly right = iota
	reserve
	admin
)

// ParseTokens reads one token a line, each followed by +reserve or +admin and by
// the spaces that it is limited to, if any. A name that ends in * covers all that start with the
// rest. Spaces, tabs or commas separate the words, a semicolon also ends a line,
// and a line that starts with # is a comment. Errors never quote the text.
func ParseTokens(text string) (*Tokens, error) {
	t := new(Tokens)
	if err := t.Replace(text); err != nil {
		return nil, err
	}
	return t, nil
}

// Replace puts the tokens in text in place of all others. After an error nothing has changed.
func (t *Tokens) Replace(text string) error {
	table, err := parseTable(text)
	if err != nil {
		return err
	}
	if old := t.current.Swap(&table); old != nil {
		for _, access := range *old {
			access.replaced.Store(true)
		}
	}
	return nil
}

// Len returns how many tokens there are.
func (t *Tokens) Len() int { return len(*t.current.Load()) }

func (t *Tokens) find(token tokenID) *Access { return (*t.current.Load())[token] }

func parseTable(text string) (tokenTable, error) {
	t := tokenTable{}
	// A byte order mark can also be in the middle, where two files were joined.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n", "\ufeff", "").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for entry := range strings.SplitSeq(line, ";") {
			words := strings.FieldsFunc(entry, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
			if len(words) == 0 {
				continue
			}
			if err := t.add(words[0], words[1:]); err != nil {
				return nil, fmt.Errorf("line %d of the tokens: %w", i+1, err)
			}
		}
	}
	if len(t) == 0 {
		return nil, errors.New("no token is given: add one, such as the output of openssl rand -hex 16")
	}
	return t, nil
}

func (t tokenTable) add(token string, words []string) error {
	if len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
		return fmt.Errorf("a token has %d or more ASCII characters and no quotes: make one with openssl rand -hex 16", shortestToken)
	}
	if token[0] == '#' {
		return errors.New("a comment needs a line of its own, and a token cannot start with #")
	}
	var patterns []string
	var most right
	for i, pattern := range words {
		if name, isRight := strings.CutPrefix(pattern, "+"); isRight {
			r, known := map[string]right{"reserve": reserve, "admin": admin}[strings.ToLower(name)]
			if !known {
				return fmt.Errorf("word %d is not a right: use +reserve or +admin", i+2)
			}
			most = max(most, r)
			continue
		}
		patterns = append(patterns, pattern)
		if len(pattern) >= 32 && strings.Trim(pattern, "0123456789abcdefABCDEF") == "" {
			return fmt.Errorf("word %d looks like another token: put a semicolon before it, or a * after it if it is a space", i+2)
		}
		if pattern != "*" && firn.CheckName(strings.TrimSuffix(pattern, "*")) != nil {
			return fmt.Errorf("word %d is not a space's name, or the start of one and a *", i+2)
		}
	}
	hash := sha256.Sum256([]byte(token))
	if t[hash] != nil {
		return errors.New("the token is given twice: list all its spaces on one line")
	}
	if slices.Contains(patterns, "*") {
		patterns = nil
	}
	t[hash] = &Access{patterns: patterns, right: most, token: hash}
	return nil
}

// Allows reports whether the caller may use the named space.
func (a *Access) Allows(name string) bool {
	return a != nil && (a.Unlimited() || slices.ContainsFunc(a.patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return name == pattern || wild && strings.HasPrefix(name, prefix)
	}))
}

// AllowsAMemberOf reports whether family is a family's name, and the caller may use a name in it.
func (a *Access) AllowsAMemberOf(family string) bool {
	return spacename.IsFamily(family) && slices.ContainsFunc(a.Patterns(), func(pattern string) bool {
		return strings.HasPrefix(pattern, spacename.MemberPrefix(family))
	})
}

// Patterns returns the names that the caller may use. One that ends in * is a prefix.
func (a *Access) Patterns() []string {
	if a.Unlimited() {
		return []string{"*"}
	}
	return a.patterns
}

// MayReserve reports whether the caller may use the server as a store.
func (a *Access) MayReserve() bool { return a != nil && a.right >= reserve }

// MayAdminister reports whether the caller may write anything in its spaces' records.
func (a *Access) MayAdminister() bool { return a != nil && a.right == admin }

// Unlimited reports whether the caller may use every space.
func (a *Access) Unlimited() bool { return a != nil && len(a.patterns) == 0 }

// Authenticate returns what the holder of a token may use. A service without
// tokens allows everything, whatever the token.
func (s *Service) Authenticate(token string) (*Access, error) {
	if s.config.Tokens == nil {
		return &s.anyone, nil
	}
	if access := s.config.Tokens.find(sha256.Sum256([]byte(token))); access != nil {
		return access, nil
	}
	if token == "" {
		return nil, s.Refuse(Unauthenticated, "this server needs a token")
	}
	return nil, s.Refuse(Unauthenticated, "the token is not one of this server's")
}

// Renew returns what the token behind an earlier access allows now, which is nil if
// it was removed. A connection that keeps an access calls it before each use.
func (s *Service) Renew(access *Access) *Access {
	if access == nil || !access.replaced.Load() {
		return access
	}
	return s.config.Tokens.find(access.token)
}

// BearerToken returns the token in an Authorization header, if that has the scheme Bearer.
func BearerToken(authorization string) (token string, ok bool) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	return strings.TrimSpace(token), true
}
