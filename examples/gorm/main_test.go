package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

func TestShop(t *testing.T) {
	url := testserver.For(t, testserver.Postgres).URL()
	shop := func(name string, test func(*testing.T, *gorm.DB)) {
		t.Run(name, func(t *testing.T) {
			testkit.Check(t, withShop(t.Context(), url, func(db *gorm.DB) error { test(t, db); return nil }))
		})
	}

	shop("JSON", func(t *testing.T, db *gorm.DB) {
		var out bytes.Buffer
		testkit.Check(t, run(t.Context(), url, &out))
		var printed, stored Order
		testkit.Check(t, json.Unmarshal(out.Bytes(), &printed))
		if want := fmt.Sprintf(`{"id":"%d",`, printed.ID); !strings.HasPrefix(out.String(), want) {
			t.Errorf("printed %s, want it to begin with %s", &out, want)
		}
		testkit.Check(t, db.Preload("Items", func(db *gorm.DB) *gorm.DB { return db.Order("id") }).First(&stored, printed.ID).Error)
		if !reflect.DeepEqual(stored, printed) || len(stored.Items) != 2 {
			t.Errorf("stored %+v, printed %+v", stored, printed)
		}
	})

	shop("batches", func(t *testing.T, db *gorm.DB) {
		orders := make([]Order, 2500)
		testkit.Check(t, db.CreateInBatches(orders, 1000).Error)
		var stored []firn.ID
		testkit.Check(t, db.Model(&Order{}).Where("id >= ?", orders[0].ID).Order("id").Pluck("id", &stored).Error)
		if len(stored) != len(orders) {
			t.Fatalf("stored %d orders of %d", len(stored), len(orders))
		}
		for i, id := range stored {
			if id != orders[i].ID {
				t.Fatalf("order %d has ID %d, and its row %d", i, orders[i].ID, id)
			}
		}
	})

	shop("given IDs are kept", func(t *testing.T, db *gorm.DB) {
		orders := []*Order{{ID: 7}, {}}
		testkit.Check(t, db.Create(orders).Error)
		if orders[0].ID != 7 || orders[1].ID <= 7 {
			t.Errorf("the IDs are %d and %d", orders[0].ID, orders[1].ID)
		}
	})

	shop("no sequence", func(t *testing.T, db *gorm.DB) {
		var column string
		testkit.Check(t, db.Raw(`SELECT concat(data_type, column_default) FROM information_schema.columns
			WHERE table_name = 'orders' AND column_name = 'id'`).Scan(&column).Error)
		if column != "bigint" {
			t.Errorf("the column is %s", column)
		}
	})

	t.Run("no ID, no row", func(t *testing.T) {
		var closed *gorm.DB
		testkit.Check(t, withShop(t.Context(), url, func(db *gorm.DB) error { closed = db; return nil }))
		// Outside a transaction, the callback comes before any use of the closed pool.
		err := closed.Session(&gorm.Session{SkipDefaultTransaction: true}).Create(&Order{}).Error
		if !errors.Is(err, firn.ErrClosed) {
			t.Errorf("Create: %v, want %v", err, firn.ErrClosed)
		}
	})
}
