import sys

import redis

r = redis.from_url(sys.argv[1])
assert r.info()["loading"] == 0
assert int(r.execute_command("NEXT", "huge")) == 9007199254740993
assert r.execute_command("NEXT", "orders", 2) == [b"1", b"2"]
assert r.incr("orders") == 3
assert r.incrby("orders", 10) == 13
assert 1000 <= r.incr("shuffled") <= 9999
assert r.get("nope") is None
assert not r.exists("day:1") and not r.setnx("day:1", 0) and r.set("day:1", 0, nx=True, ex=60) is None
assert r.pipeline().incr("day:1").expire("day:1", 60).ttl("day:1").execute() == [1, False, -1]
try:
    r.incr("snowflake")
    raise AssertionError("a large integer was sent")
except redis.ResponseError as e:
    assert "use NEXT snowflake" in str(e)

# A pipeline is a transaction, and all of it is written before any reply is read.
pipe = r.pipeline()
for _ in range(20_000):
    pipe.incr("ordered")
assert pipe.execute() == list(range(1, 20_001))

# This one is more than the sockets hold.
pipe, text = r.pipeline(transaction=False), b"x" * 8000
for _ in range(2000):
    pipe.echo(text)
assert pipe.incr("orders").execute() == [text] * 2000 + [14]
print("ok")
