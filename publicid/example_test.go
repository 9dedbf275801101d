package publicid_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"log"

	"github.com/firnid/firn/publicid"
)

func Example() {
	// Make your own with "firn mask --new-key FILE", and keep it out of your source.
	key, err := hex.DecodeString("29a6a5e3c39862766d200557894f42fe0afed05234816b0ca9cbb59bbc1d6023")
	if err != nil {
		log.Fatal(err)
	}
	orders, err := publicid.New(key, "ord")
	if err != nil {
		log.Fatal(err)
	}
	text, err := orders.Encode(1001)
	fmt.Println(text, err)
	fmt.Println(orders.Decode(text))

	_, err = orders.Decode("ord_00000000000000000000000000")
	fmt.Println(errors.Is(err, publicid.ErrInvalid))
	// Output:
	// ord_5vcjyxmw9g4w67x2dsvwh73wbm <nil>
	// 1001 <nil>
	// true
}
