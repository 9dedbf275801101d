// Writes numbers and times for people. The API gives 64-bit numbers as strings.

export const exact = (n) => BigInt(n).toLocaleString("en");

export const roughly = (n) =>
  Number(n) < 1e6
    ? Number(n).toLocaleString("en", { maximumFractionDigits: Number(n) < 10 ? 1 : 0 })
    : Number(n).toLocaleString("en", { notation: "compact", compactDisplay: "long", maximumSignificantDigits: 3, roundingMode: "trunc" });

export const count = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;

export const year = 31_556_952;

const units = [["years", year], ["days", 86_400], ["h", 3600], ["min", 60], ["s", 1]];

// span writes seconds in the largest unit that fits twice.
export function span(seconds) {
  const [name, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["ms", 0.001];
  return `${roughly(Math.floor(seconds / size))} ${name}`;
}

export const utc = (time) => time.replace("T", " ").replace("Z", " UTC");

// secondsUntil also reads a year beyond 9999, which Date wants signed and in six digits.
export function secondsUntil(time, now) {
  const extended = time.replace(/^\d{5,}/, (digits) => `+${digits.padStart(6, "0")}`);
  const seconds = (Date.parse(extended) - Date.parse(now)) / 1000;
  return Number.isNaN(seconds) ? Infinity : seconds;
}
