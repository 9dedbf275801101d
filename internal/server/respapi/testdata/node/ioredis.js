import Redis from "ioredis";
import { check } from "./check.js";

const redis = new Redis(process.argv[2].replace("unix://", ""));
await check({
  next: (...args) => redis.call("NEXT", ...args),
  incr: (space) => redis.incr(space),
  incrBy: (space, n) => redis.incrby(space, n),
  transaction: async (space) => (await redis.multi().incr(space).incr(space).expire(space, 60).exec()).map(([, reply]) => reply),
});
await redis.quit();
