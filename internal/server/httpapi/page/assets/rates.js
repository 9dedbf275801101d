// Works out rates: this server's from its counts, and the whole fleet's from the store's marks.

import { secondsUntil } from "./words.js";

const historyLength = 30;
const recent = 10_000; // ms of a mark's moves that make its rate
const fewestMoves = 3;

let samples = new Map(); // by space: {own: {issued, at, rates}, mark: {period, taken, moves}}
let serverTime; // of the latest sample, as the visitor's clock may be wrong

// sample takes the counts of these spaces, and forgets all others.
export function sample(spaces, time, at = performance.now()) {
  serverTime = time;
  samples = new Map(
    spaces.map(({ name, stored, usage }) => {
      const last = samples.get(name);
      const mark = stored?.kind === "counter" && moved(last?.mark, stored.period, BigInt(stored.taken), BigInt(usage?.stock ?? 0), at);
      return [name, { own: counted(last?.own, BigInt(usage?.issued ?? 0), at), mark }];
    }),
  );
}

function counted(last, issued, at) {
  if (!last || issued < last.issued) return { issued, at, rates: [] }; // a restarted server counts from 0
  if (at - last.at < 500) return last; // too short a time to give a fair rate
  const rate = (Number(issued - last.issued) * 1000) / (at - last.at);
  return { issued, at, rates: [...last.rates, rate].slice(-historyLength) };
}

// This server's stock is known, so what it fetches ahead is not counted as use.
function moved(last, period, taken, stock, at) {
  if (!last || period !== last.period || taken < last.taken) return { period, taken, moves: [] }; // the count restarted, or numbers were given back
  if (taken === last.taken) return last;
  const moves = [...last.moves, { used: taken - stock, at }];
  return { period, taken, moves: moves.filter((move, i) => at - move.at <= recent || i >= moves.length - fewestMoves) };
}

// ratesOf returns a space's recent IDs per second on this server, oldest first.
export const ratesOf = (name) => samples.get(name)?.own.rates ?? [];

// ownRate follows a rise at once, and a fall within three samples.
export function ownRate(name) {
  const rates = ratesOf(name).slice(-3);
  return rates.length && Math.max(rates.at(-1), rates.reduce((sum, rate) => sum + rate) / rates.length);
}

// fleetRate returns how many of a counter's numbers all processes take in a second, or 0 if that is not known.
// A mark moves in blocks, so one move is no rate: it is measured from move to move, and lapses when they stop.
export function fleetRate(name, now = performance.now()) {
  const moves = samples.get(name)?.mark.moves ?? [];
  if (moves.length < fewestMoves) return 0;
  const [first, last] = [moves[0], moves.at(-1)];
  const time = last.at - first.at;
  if (time < 2000 || now - last.at > (3 * time) / (moves.length - 1)) return 0;
  return Math.max(0, (Number(last.used - first.used) * 1000) / time);
}

// untilRestart returns the seconds until a dated counter's period ends.
export const untilRestart = (stored) => Math.max(0, secondsUntil(stored.restarts, serverTime));

// timeLeft returns the seconds that a counter lasts. Without the fleet's rate, they are only an upper bound.
// One whose count restarts before then lasts for ever.
export function timeLeft({ name, stored, usage }) {
  const [fleet, own] = [fleetRate(name), ownRate(name)];
  const rate = Math.max(fleet, own);
  const seconds = (Number(stored.left) + Number(usage?.stock ?? 0)) / rate;
  return { seconds: stored.restarts && seconds >= untilRestart(stored) ? Infinity : seconds, rate, known: fleet > 0 };
}
