// Package publicid turns stored IDs into public ones, a prefix and 26
// characters, and back. A public ID shows neither time, volume nor size, and has
// one spelling. A typo, another type's ID or the wrong key is an error, but for
// one chance in 2^65.
//
// It is not access control: check permissions as you would for any ID.
//
// # Construction
//
// The output for a key and a prefix never changes.
//
//  1. The prefix's own key is HMAC-SHA-256, under the key, of "firn public id:"
//     followed by the prefix.
//  2. AES-256 under that key encrypts one block: the ID as 8 big-endian bytes, and
//     then 8 zero bytes, which are the check.
//  3. The block and two zero bits are written five bits at a time, highest first,
//     in the alphabet 0123456789abcdefghjkmnpqrstvwxyz, after the prefix and "_".
package publicid

import (
	"crypto/aes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/errs"
)

const (
	alphabet  = "0123456789abcdefghjkmnpqrstvwxyz"
	width     = 26
	maxPrefix = 24 // shorter than a key in hexadecimal, so that none is printed as a prefix
)

// ErrInvalid says that a text is not one of a codec's public IDs.
var ErrInvalid = errors.New("not a valid public ID")

// A Codec writes and reads the public IDs of one prefix. It is safe for
// concurrent use. Printing it shows nothing of its key.
type Codec struct {
	head             string                // the prefix and "_"
	encrypt, decrypt func(dst, src []byte) // functions, since fmt can see into a cipher.Block
	base32           *base32.Encoding
	blocks           sync.Pool // of *block, since a buffer given to the cipher escapes
}

type block = [aes.BlockSize]byte

// New returns the codec of a prefix, such as "ord". The key is as for
// [firn.NewMask], and one serves every prefix. Keep it for as long as the public
// IDs are in use.
func New(key []byte, prefix string) (*Codec, error) {
	if err := CheckPrefix(prefix); err != nil {
		return nil, err
	}
	if _, err := firn.NewMask(key, 1); err != nil { // it has the rules for keys
		return nil, err
	}
	derive := hmac.New(sha256.New, key)
	derive.Write([]byte("firn public id:" + prefix))
	cipher, err := aes.NewCipher(derive.Sum(nil))
	if err != nil {
		return nil, err
	}
	return &Codec{
		head: prefix + "_", encrypt: cipher.Encrypt, decrypt: cipher.Decrypt,
		base32: base32.NewEncoding(alphabet).WithPadding(base32.NoPadding),
		blocks: sync.Pool{New: func() any { return new(block) }},
	}, nil
}

// CheckPrefix returns an error unless prefix has 1 to 24 lower-case letters, digits
// and underscores, starts with a letter, and does not end in an underscore.
func CheckPrefix(prefix string) error {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	switch {
	case prefix == "" || len(prefix) > maxPrefix || strings.IndexByte(letters, prefix[0]) < 0 || strings.Trim(prefix, letters+"0123456789_") != "":
		return fmt.Errorf("a prefix has 1 to %d lower-case letters, digits and _, and starts with a letter, such as ord", maxPrefix)
	case strings.HasSuffix(prefix, "_"):
		return fmt.Errorf("a prefix is given without its last _: use %s", strings.TrimRight(prefix, "_"))
	}
	return nil
}

// Encode returns the public ID of a stored one. It fails only if id is below 1.
func (c *Codec) Encode(id firn.ID) (string, error) {
	text, err := c.Append(make([]byte, 0, maxPrefix+1+width), id)
	return string(text), err
}

// Append appends what Encode returns to dst.
func (c *Codec) Append(dst []byte, id firn.ID) ([]byte, error) {
	if id < 1 {
		return dst, fmt.Errorf("ID %d has no public ID: those are for 1 and above", id)
	}
	b := c.blocks.Get().(*block)
	defer c.blocks.Put(b)
	*b = block{}
	binary.BigEndian.PutUint64(b[:], uint64(id))
	c.encrypt(b[:], b[:])
	return c.base32.AppendEncode(append(dst, c.head...), b[:]), nil
}

// Decode returns the ID that Encode turned into text. Any other text, even in
// another case or with a space, fails with [ErrInvalid].
func (c *Codec) Decode(text string) (firn.ID, error) {
	body, ok := strings.CutPrefix(text, c.head)
	if !ok {
		return 0, invalid(text, "it does not start with "+c.head)
	}
	b := c.blocks.Get().(*block)
	defer c.blocks.Put(b)
	if len(body) != width || !c.read(b, body) {
		return 0, invalid(text, fmt.Sprintf("it is mistyped or cut short: %s is followed by %d digits and lower-case letters", c.head, width))
	}
	c.decrypt(b[:], b[:])
	id, check := binary.BigEndian.Uint64(b[:]), binary.BigEndian.Uint64(b[8:])
	// One branch and one message, so that a refusal tells nothing of the decrypted block.
	if check|(id|(id-1))&^math.MaxInt64 != 0 {
		return 0, invalid(text, "it is mistyped, or was made with another key or prefix")
	}
	return firn.ID(id), nil
}

// read fills b, and reports whether body is its one spelling. The decoder alone
// would let line ends and the last two bits pass.
func (c *Codec) read(b *block, body string) bool {
	var spelling [width]byte
	copy(spelling[:], body)
	if _, err := c.base32.Decode(b[:], spelling[:]); err != nil {
		return false
	}
	c.base32.Encode(spelling[:], b[:])
	return string(spelling[:]) == body
}

func invalid(text, cause string) error {
	return fmt.Errorf("%s is %w: %s", errs.Quote(text), ErrInvalid, cause)
}
