// Package spacename says which names a space can have, and which families of
// counters a name can belong to.
package spacename

import (
	"errors"
	"fmt"
	"strings"
)

const (
	maxLength    = 128
	familySuffix = ":*"
)

// Check returns an error unless name can name a space that issues IDs.
func Check(name string) error {
	valid := name != "" && len(name) <= maxLength
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || i > 0 && strings.IndexByte("_.:-", c) >= 0
	}
	switch {
	case valid:
		return nil
	case IsFamily(name):
		return errors.New("only a family of counters has such a name, and only its members issue numbers: put a name in place of the *")
	}
	return fmt.Errorf("a name has 1 to %d letters, digits and _.:- and starts with a letter or digit", maxLength)
}

// CheckOrFamily is [Check], but also accepts a family.
func CheckOrFamily(name string) error {
	if IsFamily(name) {
		name = MemberPrefix(name) + "0" // its shortest member
	}
	return Check(name)
}

// IsFamily reports whether name has the form of a family, such as "order:*".
func IsFamily(name string) bool { return strings.HasSuffix(name, familySuffix) }

// MemberPrefix returns what the names of a family's members start with, such as "order:".
func MemberPrefix(family string) string { return strings.TrimSuffix(family, "*") }

// Families returns the families that name could belong to, nearest first.
func Families(name string) (families []string) {
	for end := len(name) - 2; end > 0; end-- {
		if name[end] == ':' {
			families = append(families, name[:end]+familySuffix)
		}
	}
	return families
}

// Above is [Families], but also takes a family, and leaves that one out.
func Above(name string) []string {
	if IsFamily(name) {
		return Families(MemberPrefix(name))
	}
	return Families(name)
}
