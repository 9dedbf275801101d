package page_test

import (
	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func unreadableSpace(v *visit) {
	v.counter("invoices", firn.CounterSpec{})
	testkit.Check(v, v.store.CompareAndSwap(v.Context(), "space/torn", nil, []byte("{")))
	v.serve(nil)
	v.open()
	v.see(`#rows [data-key="invoices"]`, "counter")
	v.see(`#rows [data-key="torn"]`, "unreadable")
	v.pick("torn")
	v.see("#detail", "damaged")
}
