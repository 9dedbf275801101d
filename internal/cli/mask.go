package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/decode"
	"github.com/firnid/firn/internal/spaces"
	"github.com/firnid/firn/publicid"
)

const maskHelp = `

With --prefix ord, a public ID is ord_ and 26 characters. Unmasking refuses a
typo, another prefix's ID or the wrong key.

Without it, an ID stays in its class: up to 15 digits, up to 53 bits, or above.
So whatever keeps the stored ID exactly, a spreadsheet or JavaScript, keeps the
public one. --max, --layout or --space can keep public IDs shorter still. With
another key or other flags, unmasking gives wrong IDs and no error.

The key comes from --key-file or else $` + maskKeyVariable + `. A mask is not access
control.

With no ID, read standard input, as "firn decode" does.`

// A masking is what "firn mask" or "firn unmask" was asked for.
type masking struct {
	unmask         bool
	keyFile        string
	prefix         string
	origin         origin
	highest        firn.ID
	stored, public firn.Form
}

func (a *app) maskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mask [ID...]",
		Short: "Turn stored IDs into public ones that hide time and volume",
		Long:  "Turn stored IDs into public ones that hide their time, order and volume." + maskHelp,
		Example: `  firn mask --new-key mask.key
  firn mask --key-file mask.key 1001 1002
  firn mask --key-file mask.key --prefix ord 1001
  firn mask --key-file mask.key --space orders --public base32 < ids.txt`,
	}
	m := new(masking)
	a.addMaskFlags(cmd, m)
	var newKey string
	cmd.Flags().StringVar(&newKey, "new-key", "", "write a random key to the new `FILE`, and do nothing else")
	completeFile(cmd, "new-key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !cmd.Flags().Changed("new-key"):
			return withoutKeys(a.mask(cmd, args, *m))
		case len(args) > 0 || firstGiven(cmd, "key-file", "prefix", "max", "layout", "space", "format", "public") != "":
			return misuse(cmd, "--new-key only makes a key, and takes no ID or other flag")
		}
		return writeMaskKey(cmd, newKey)
	}
	return cmd
}

func (a *app) unmaskCommand() *cobra.Command {
	m := &masking{unmask: true}
	cmd := &cobra.Command{
		Use:     "unmask [ID...]",
		Short:   "Turn public IDs back into stored ones",
		Long:    `Undo "firn mask", given the same key and flags.` + maskHelp,
		Example: `  firn unmask --key-file mask.key 482910573316042`,
		RunE:    func(cmd *cobra.Command, args []string) error { return withoutKeys(a.mask(cmd, args, *m)) },
	}
	a.addMaskFlags(cmd, m)
	return cmd
}

func (a *app) addMaskFlags(cmd *cobra.Command, m *masking) {
	flags := cmd.Flags()
	flags.StringVar(&m.keyFile, "key-file", "", "read the key from this `FILE` (default $"+maskKeyVariable+", which holds the key itself)")
	completeFile(cmd, "key-file")
	flags.StringVar(&m.prefix, "prefix", "", "public IDs start with `PREFIX` and _, and have a check")
	flags.Func("max", "cover only the IDs from 1 to `N`", into(&m.highest, parsePositive))
	a.addOriginFlags(cmd, &m.origin, "cover only the IDs that the layout `SPEC` holds", "cover only the IDs that this `SPACE` holds")
	cmd.MarkFlagsMutuallyExclusive("max", "layout", "space")
	addFormFlag(cmd, "format", &m.stored, "the `FORM` of stored IDs, and of public ones without --public")
	addFormFlag(cmd, "public", &m.public, "the `FORM` of public IDs")
}

func (a *app) mask(cmd *cobra.Command, args []string, m masking) error {
	if cmd.Flags().Changed("prefix") {
		return maskWithPrefix(cmd, args, m)
	}
	highest, err := a.highestMasked(cmd, m)
	if err != nil {
		return err
	}
	mask, err := withKey(cmd, m.keyFile, func(key []byte) (*firn.Mask, error) { return firn.NewMask(key, highest) })
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("public") {
		m.public = m.stored
	}
	from, move, to := m.stored, mask.Mask, m.public
	if m.unmask {
		from, move, to = m.public, mask.Unmask, m.stored
	}
	s := &idStream{cmd: cmd}
	return s.each(args, func(text string) error {
		id, err := decode.ParseID(from, text)
		if err == nil {
			id, err = move(id)
		} else if end := strings.LastIndexByte(text, '_'); m.unmask && end > 0 && publicid.CheckPrefix(text[:end]) == nil {
			err = fmt.Errorf("%q has a prefix: add --prefix %s", text, text[:end])
		}
		if err == nil {
			s.pending = append(to.Append(s.pending, id), '\n')
		}
		return err
	})
}

func maskWithPrefix(cmd *cobra.Command, args []string, m masking) error {
	if flag := firstGiven(cmd, "max", "layout", "space", "public"); flag != "" {
		return misuse(cmd, "public IDs with --prefix have one length and one form: drop --"+flag)
	}
	if err := publicid.CheckPrefix(m.prefix); err != nil {
		return misuse(cmd, "--prefix: "+err.Error())
	}
	codec, err := withKey(cmd, m.keyFile, func(key []byte) (*publicid.Codec, error) { return publicid.New(key, m.prefix) })
	if err != nil {
		return err
	}
	s := &idStream{cmd: cmd}
	if m.unmask {
		return s.each(args, func(text string) error {
			id, err := codec.Decode(text)
			if err == nil {
				s.pending = append(m.stored.Append(s.pending, id), '\n')
			}
			return err
		})
	}
	return s.each(args, func(text string) error {
		id, err := decode.ParseID(m.stored, text)
		if err == nil {
			s.pending, err = codec.Append(s.pending, id)
		}
		if err == nil {
			s.pending = append(s.pending, '\n')
		}
		return err
	})
}

// highestMasked returns the highest ID that the mask is to cover.
func (a *app) highestMasked(cmd *cobra.Command, m masking) (firn.ID, error) {
	switch firstGiven(cmd, "max", "layout", "space") {
	case "":
		return math.MaxInt64, nil
	case "max":
		return m.highest, nil
	}
	space, err := a.spaceOf(cmd, m.origin)
	return spaces.Max(&space), err
}
