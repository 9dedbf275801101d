// The box that decodes an ID. The server does the reading, and the ID is never a Number.

import { ask } from "./api.js";
import { alert, byId, el, facts, note, show } from "./dom.js";
import { count, exact, utc } from "./words.js";

const [input, source, format, output] = ["id", "source", "format", "decoded"].map(byId);
let latest = 0; // the question whose answer is awaited
let chosen = false; // whether the visitor has picked a layout
let layouts = new Map(); // of the spaces on offer, by their option's value. With them, decoding a snowflake needs no store.

// offerSpaces lists these snowflakes and patterns. The selected one applies only while the box is
// empty and the visitor has picked none, so an ID's date never changes by itself.
export function offerSpaces(spaces, selected) {
  const before = source.value;
  const kept = [...layouts].filter(([value]) => value === before);
  layouts = new Map([...spaces.map((space) => [`space=${space.name}`, space]), ...kept].sort(([a], [b]) => (a < b ? -1 : 1)));
  show(byId("source-spaces"), [...layouts].map(([value, { name }]) => el("option", { value, "data-key": name }, name)));
  const value = !chosen && !input.value && layouts.has(`space=${selected}`) ? `space=${selected}` : before;
  if (source.value !== value) source.value = value;
}

export function clearDecoder() {
  input.value = "";
  source.value = "layout=snowflake";
  chosen = false;
  offerSpaces([]);
  decode();
}

async function decode() {
  const question = ++latest;
  const text = input.value.toWellFormed().trim();
  if (!text) return show(output);
  const space = layouts.get(source.value);
  const layout = space ? `layout=${encodeURIComponent(space.layout)}` : source.value;
  const query = space?.pattern ? `space=${encodeURIComponent(space.name)}` : `${layout}&format=${format.value}`;
  const { value, error } = await ask(`v1/decode/${encodeURIComponent(text)}?${query}`);
  if (question === latest) show(output, value ? (value.kind === "serial" ? parts : reading)(value, space) : alert(error));
}

const parts = ({ id, pattern, period, member, number }, space) =>
  facts(["ID", id], [`Pattern of ${space.name}`, pattern], ["Period", period && `${period} in ${space.zone}`], ["Member", member], ["Number", exact(number)]);

const reading = ({ id, time, kind, layout, bits, warning }, space) => [
  facts(
    [{ integer: "ID", uuidv7: "UUIDv7", ulid: "ULID" }[kind], id],
    ["Time", utc(time)],
    [space ? `Layout of ${space.name}` : "Layout", layout?.replaceAll(",", ", ")],
  ),
  bits && el("div", { class: "diagram" }, bits.map(field)),
  warning && alert(warning),
];

function field({ name, width, value }) {
  const digits = [...BigInt(value).toString(2).padStart(width, "0")];
  return el(
    "figure",
    { class: name === "time" || name === "sequence" ? name : "slot" },
    el("div", { class: "bits", "aria-hidden": true }, digits.map((digit) => el(digit === "1" ? "b" : "span", {}, digit))),
    el("figcaption", {}, note(name), value, note(count(width, "bit"))),
  );
}

let typing;
source.addEventListener("input", () => (chosen = true));
byId("decoder").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(decode, 200);
});
byId("decoder").addEventListener("submit", (event) => {
  event.preventDefault();
  decode();
});
