printf 'customer,created_at\nLi,2019-03-01 08:00\n' > orders.csv
firn create orders
psql postgres://app@db.example/shop -c "CREATE TABLE orders AS SELECT n AS order_no, timestamptz '2019-03-01 08:00Z' + n / 3 * interval '400 microseconds' AS created_at FROM generate_series(1, 100) n"
