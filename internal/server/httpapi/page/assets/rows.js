// One space's row in the table.

import { el, note, svg } from "./dom.js";
import { ratesOf } from "./rates.js";
import { roughly, secondsUntil, span, year } from "./words.js";

export function row(space, selected, now) {
  const { name, stored, usage } = space;
  const fault = stored?.error ? "cannot be used" : stored?.rewound ? "refuses: store went back" : usage?.error && "cannot reserve";
  return el(
    "tr",
    { "data-space": name, class: selected ? "selected" : "" },
    el("th", { scope: "row" }, el("button", { type: "button", "aria-pressed": selected }, name), note(kind(space)), fault && warning(fault)),
    el("td", { "data-label": "Rate" }, rate(space)),
    el("td", { "data-label": "Reserve" }, reserve(space)),
    el("td", { "data-label": "Ends" }, end(space, now)),
  );
}

const warning = (text) => el("strong", { class: "warning" }, text);

function kind({ stored, usage }) {
  if (!stored) return usage.kind;
  if (stored.error) return stored.kind;
  if (stored.kind === "snowflake") return stored.layout === stored.spec ? "own layout" : `layout ${stored.layout}`;
  return `${stored.ordered ? "ordered " : ""}${stored.shuffled ? "shuffled " : ""}${stored.kind === "family" ? "family of counters" : "counter"}`;
}

function rate({ name, usage }) {
  if (!usage) return ["–", note("not used here")];
  const rates = ratesOf(name);
  return [rates.length > 1 && sparkline(rates), rates.length ? `${roughly(rates.at(-1))}/s` : "…", note(`${roughly(usage.issued)} issued`)];
}

function sparkline(rates) {
  const top = Math.max(...rates, 1);
  const points = rates.map((rate, i) => `${i},${(1 - rate / top).toFixed(2)}`);
  return svg(
    "svg",
    { viewBox: `0 0 ${rates.length - 1} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    svg("polygon", { points: `0,1 ${points.join(" ")} ${rates.length - 1},1` }),
    svg("polyline", { points: points.join(" ") }),
  );
}

function reserve({ stored, usage }) {
  if (!usage?.open) return ["–"];
  if (stored?.ordered) return ["none", note("each call writes")];
  const time = usage.holdLeftSeconds > 0 ? span(usage.holdLeftSeconds) : warning("none");
  if (usage.kind !== "snowflake") return [time, note(`in ${roughly(usage.stock)} numbers`)];
  const lead = usage.leadSeconds >= 0.001 ? `, lead ${span(usage.leadSeconds)}` : "";
  return [time, note(`in ${usage.slots.length} ${usage.slots.length === 1 ? "slot" : "slots"}${lead}`)];
}

function end({ name, stored }, now) {
  if (!stored || stored.error) return ["–"];
  if (stored.kind === "snowflake") {
    const [date] = stored.ends.split("T");
    const left = secondsUntil(stored.ends, now);
    if (left <= 0) return [date, warning("has ended")];
    return [date, left < Infinity && (left < year ? warning : note)(`in ${span(left)}`)];
  }
  if (stored.kind === "family") return [`${roughly(stored.left)} numbers`, note("per member")];
  if (stored.left === "0") return [warning("all reserved")];
  const rates = ratesOf(name);
  const left = (Number(stored.left) * rates.length) / rates.reduce((sum, rate) => sum + rate, 0);
  return [`${roughly(stored.left)} left`, left < 1000 * year && (left < year ? warning : note)(`${span(left)} at this rate`)];
}
