package cli

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firnid/firn/internal/decode"
)

const (
	maskKeyVariable = "FIRN_MASK_KEY"
	makeAKey        = `make one with "firn mask --new-key FILE"`
)

// withKey returns what build makes of the key in --key-file, or else in the environment.
func withKey[T any](cmd *cobra.Command, path string, build func(key []byte) (*T, error)) (*T, error) {
	source, text := "$"+maskKeyVariable, io.Reader(strings.NewReader(os.Getenv(maskKeyVariable)))
	if cmd.Flags().Changed("key-file") {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("--key-file needs the name of a file that holds the key: %w", err)
		}
		defer file.Close()
		source, text = "key file "+path, file
	} else if os.Getenv(maskKeyVariable) == "" {
		return nil, fmt.Errorf("a key is needed, from --key-file or %s: %s", source, makeAKey)
	}
	key, err := parseMaskKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	built, err := build(key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", source, err, makeAKey)
	}
	return built, nil
}

// parseMaskKey reads one line of hexadecimal. Its errors quote none of it.
func parseMaskKey(r io.Reader) (key []byte, err error) {
	malformed := errors.New("a key is one line of 32, 48 or 64 hexadecimal digits: " + makeAKey)
	err = decode.Lines(io.LimitReader(r, 1<<20), func(_ int, text string) error {
		read, err := hex.DecodeString(text)
		if n := len(read); err != nil || key != nil || n != 16 && n != 24 && n != 32 {
			return malformed
		}
		key = read
		return nil
	})
	if _, unreadable := errors.AsType[*fs.PathError](err); !unreadable && (err != nil || key == nil) {
		err = malformed
	}
	return key, err
}

// writeMaskKey never replaces a file: without its key, public IDs cannot be unmasked.
func writeMaskKey(cmd *cobra.Command, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("--new-key: %s exists, and may hold a key that is in use: name a new file", path)
	} else if err != nil {
		return fmt.Errorf("--new-key: %w", err)
	}
	var key [32]byte
	rand.Read(key[:])
	_, err = fmt.Fprintf(file, "%x\n", key)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		os.Remove(path)
		return fmt.Errorf("--new-key: %w", err)
	}
	report(cmd.ErrOrStderr(), "wrote a key to "+path+": keep it secret and back it up, as nothing else unmasks its IDs")
	return nil
}

// withoutKeys hides what may be a key that was given in place of a file or an ID.
func withoutKeys(err error) error {
	if err == nil {
		return nil
	}
	if hidden := regexp.MustCompile(`[[:xdigit:]]{32,}`).ReplaceAllString(err.Error(), "***"); hidden != err.Error() {
		return errors.New(hidden)
	}
	return err
}
