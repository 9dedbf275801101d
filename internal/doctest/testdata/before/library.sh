firn create orders
