package decode

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the most bytes that a line of input may have, as UTF-8.
const MaxLine = 1024

// clean strips what surrounds a pasted ID: spaces, quotes, invisible marks, trailing
// commas or semicolons, and the = of a spreadsheet's ="123". It changes nothing inside the ID.
func clean(text string) string {
	if text == "" || isPlain(text[0]) && isPlain(text[len(text)-1]) {
		return text
	}
	text = strings.TrimLeftFunc(text, isWrapping)
	if quoted, ok := strings.CutPrefix(text, `="`); ok {
		text = strings.TrimLeftFunc(quoted, isWrapping)
	}
	return strings.TrimRightFunc(text, func(r rune) bool {
		return isWrapping(r) || strings.ContainsRune(",;，；、", r)
	})
}

func isPlain(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isWrapping(r rune) bool {
	return r == '`' || unicode.In(r, unicode.White_Space, unicode.Quotation_Mark, unicode.Cf)
}

// Lines calls each with the number and the cleaned text of every line that is not
// blank, and stops at the first error. The input is UTF-8, or UTF-16 with a
// byte-order mark. Lines reads on only when it has passed on every whole line.
func Lines(r io.Reader, each func(line int, text string) error) error {
	in := bufio.NewReaderSize(r, 64<<10) // the command writes its output before each read
	first, err := in.Peek(1)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	// BOMOverride waits for three bytes, and would hold back a first line such as "1\n".
	r = in
	if first[0] >= utf8.RuneSelf {
		r = transform.NewReader(in, textunicode.BOMOverride(transform.Nop))
	}
	scanner := bufio.NewScanner(r)
	scanner.Split(wholeLines)
	line, afterCR := 0, false
	// After a failed read, the scanner still gives out the line that was cut short.
	for scanner.Scan() && scanner.Err() == nil {
		batch := scanner.Text() // one allocation for all its lines
		if afterCR {
			batch = strings.TrimPrefix(batch, "\n")
		}
		afterCR = strings.HasSuffix(batch, "\r")
		batch = strings.ReplaceAll(strings.ReplaceAll(batch, "\r\n", "\n"), "\r", "\n")
		for text := range strings.Lines(batch) {
			line++
			if text = strings.TrimSuffix(text, "\n"); len(text) > MaxLine {
				return fmt.Errorf("line %d is over the limit of %d bytes: give one ID a line", line, MaxLine)
			}
			if text = clean(text); text == "" {
				continue
			}
			if err := each(line, text); err != nil {
				return err
			}
		}
	}
	return scanner.Err()
}

// wholeLines takes all the lines that have ended, without waiting to see whether
// LF follows a CR, or else a line that is already too long.
func wholeLines(data []byte, atEOF bool) (advance int, batch []byte, err error) {
	end := bytes.LastIndexAny(data, "\r\n") + 1
	if atEOF || end == 0 && len(data) > MaxLine {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
