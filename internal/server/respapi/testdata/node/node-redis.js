import { createClient } from "redis";
import { check } from "./check.js";

const [, path] = process.argv[2].split("unix://");
const redis = await createClient(path ? { socket: { path } } : { url: process.argv[2] }).connect();
await check({
  next: (...args) => redis.sendCommand(["NEXT", ...args]),
  incr: (space) => redis.incr(space),
  incrBy: (space, n) => redis.incrBy(space, n),
  transaction: (space) => redis.multi().incr(space).incr(space).expire(space, 60).exec(),
});
await redis.close();
