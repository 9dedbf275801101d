// The selected space: a snowflake's slots and their holders, or a counter's numbers.

import { alert, el, facts, note } from "./dom.js";
import { troubleOf } from "./health.js";
import { link } from "./place.js";
import { lasts } from "./rows.js";
import { exact, utc } from "./words.js";

const maxCells = 1024n;
const maxTiles = 16n; // up to so many slots, each cell has room for its holder
const maxHolders = 200;

// A cell that stands for several slots shows the first of these that it has.
const states = { future: "in the future", mine: "this server", held: "held by another", lapsed: "lapsed", released: "released", unused: "unused" };
const rank = (slot) => Object.keys(states).indexOf(slot.state);

// detail takes a space, whose about is the answer from /v1/status/SPACE once that has come.
export function detail(space) {
  const { name, usage, about } = space;
  const { value: status, error } = about || {};
  const trouble = troubleOf(name);
  const faults = new Set([status?.error ?? status?.remedy ?? trouble?.detail ?? usage?.error, about.status !== 503 && error].filter(Boolean));
  const body = !status || status.error ? [] : status.kind === "snowflake" ? snowflake(status, usage) : counter(status, space);
  return [el("h2", {}, name), ...[...faults].map(alert), (!about || about.status === 503) && note("Asking the store…"), ...body];
}

function counter(status, space) {
  const own = status.kind === "counter";
  return [
    facts(
      ["Pattern", status.pattern],
      ["Zone", status.zone],
      ["Period", status.period],
      ["Restarts", status.restarts && utc(status.restarts).replace(/\.\d+/, "")],
      ["Start", exact(status.start)],
      ["Increment", exact(status.increment)],
      ["Max", exact(status.max)],
      ["Slack", status.slack && exact(status.slack)],
      ["Next to reserve", own && status.next && (status.nextText ?? exact(status.next))],
      ["Reserved so far", own && exact(status.taken)],
      ["Left", own && exact(status.left)],
      ["Lasts", own && lasts(space)?.words],
    ),
    !own && link({ find: status.name.slice(0, -1), after: "" }, "List its members"),
  ];
}

function snowflake(status, usage) {
  const bounds = status.workers.split("-").map(BigInt);
  const first = bounds[0];
  const size = bounds.at(-1) - first + 1n;
  const perCell = (size + maxCells - 1n) / maxCells;
  const mine = new Set(usage?.slots);
  const slots = status.slots
    .map((slot) => (slot.state === "held" && mine.has(slot.slot) ? { ...slot, state: "mine" } : slot))
    .sort((a, b) => rank(a) - rank(b));
  return [
    facts(
      ["Slots held", `${exact(status.held)} of ${exact(size)}`],
      ["Workers", status.workers],
      ["Layout", status.spec.replaceAll(",", ", ")],
      ["Floor", status.floor],
    ),
    el("div", { class: "slots" }, el("div", {}, map(slots, first, size, perCell), legend(perCell)), holders(slots)),
  ];
}

const holder = (slot) => (slot.host || slot.pid ? `${slot.host || "unnamed host"}, pid\u00a0${slot.pid}` : "no holder");

function map(slots, first, size, perCell) {
  const cells = Array.from({ length: Number((size + perCell - 1n) / perCell) }, () => []);
  for (const slot of slots) cells[Number((BigInt(slot.slot) - first) / perCell)]?.push(slot);
  const tiles = size <= maxTiles;
  const cell = (used, i) => {
    const low = first + BigInt(i) * perCell;
    const high = (i === cells.length - 1 ? first + size : low + perCell) - 1n;
    const lines = used.slice(0, 10).map((slot) => `slot ${slot.slot}: ${states[slot.state]} (${holder(slot)})`);
    if (low !== high) lines.unshift(`slots ${low}-${high}: ${used.length} used`);
    return el(
      "i",
      { class: used[0]?.state ?? "unused", title: lines.join("\n") || `slot ${low}: ${states.unused}` },
      tiles && [el("b", {}, `${low}`), used[0]?.host],
    );
  };
  const scale = tiles ? "tiles" : cells.length <= 256 ? "coarse" : "fine";
  return el("div", { class: `map ${scale}`, role: "img", "aria-label": "Map of the slots" }, cells.map(cell));
}

const swatch = (state) => el("span", { class: "state" }, el("i", { class: state }), states[state]);

const legend = (perCell) =>
  el("p", { class: "legend" }, Object.keys(states).map(swatch), perCell > 1n && el("b", {}, `Each square is ${exact(perCell)} slots.`));

function holders(slots) {
  if (!slots.length) return el("p", { class: "note" }, "No slot has been used yet.");
  const line = (slot) =>
    el(
      "tr",
      { title: states[slot.state] },
      el("td", {}, el("span", { class: "state" }, el("i", { class: slot.state, role: "img", "aria-label": states[slot.state] }), slot.slot)),
      el("td", {}, holder(slot)),
      el("td", {}, utc(slot.mark).replace(/\.\d+/, "")),
    );
  return el(
    "div",
    { class: "holders", tabindex: 0 },
    el(
      "table",
      {},
      el("thead", {}, el("tr", {}, ["Slot", "Latest holder", "Reserved until"].map((name) => el("th", {}, name)))),
      el("tbody", {}, slots.slice(0, maxHolders).map(line)),
    ),
    slots.length > maxHolders && note(`The first ${maxHolders} of ${exact(slots.length)} used slots. "firn status" lists them all.`),
  );
}
