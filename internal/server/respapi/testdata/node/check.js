import assert from "node:assert/strict";

// check takes one client's ways to send NEXT, INCR, INCRBY and a transaction.
export async function check({ next, incr, incrBy, transaction }) {
  assert.equal(await next("huge"), "9007199254740993");
  assert.deepEqual(await next("orders", "2"), ["1", "2"]);
  assert.equal(await incr("orders"), 3);
  assert.equal(await incrBy("orders", 10), 13);
  assert.deepEqual(await transaction("orders"), [14, 15, 0]);

  const numbers = Array.from({ length: 5000 }, (_, i) => i + 1);
  assert.deepEqual(await Promise.all(numbers.map(() => incr("ordered"))), numbers);

  assert.equal(await incr("edge"), 9007199254740943);
  assert.equal(await incr("edge"), 9007199254740944);
  await assert.rejects(incr("edge"), /use NEXT edge/);
  await assert.rejects(incr("snowflake"), /use NEXT snowflake/);
  console.log("ok");
}
