// One space's row in the table.

import { el, note, svg } from "./dom.js";
import { hasTroubleUnder, troubleOf } from "./health.js";
import { link } from "./place.js";
import { ownRate, ratesOf, timeLeft, untilRestart } from "./rates.js";
import { count, roughly, secondsUntil, span, year } from "./words.js";

export function row(space, selected, now) {
  const { name, stored } = space;
  const fault = troubleOf(name)?.problem || (stored?.rewound && "rewound") || (stored?.kind === "family" && hasTroubleUnder(name) && "members in trouble");
  return el(
    "tr",
    { "data-key": name, "aria-current": selected },
    el("th", { scope: "row" }, link({ space: name }, name), note(kind(space)), stored?.pattern && note(stored.pattern), fault && warning(fault)),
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

function reserve({ name, stored, usage }) {
  if (!usage?.open) return ["–"];
  if (stored?.ordered) return ["none", note("each call writes")];
  // The server goes by a counter's average rate, which lags when traffic rises.
  const drained = usage.kind === "snowflake" ? Infinity : Number(usage.stock) / ownRate(name);
  const time = usage.holdLeftSeconds > 0 ? span(Math.min(usage.holdLeftSeconds, drained || 0)) : warning("none");
  if (usage.kind !== "snowflake") return [time, note(`in ${roughly(usage.stock)} numbers`)];
  const lead = usage.leadSeconds >= 0.001 ? `, lead ${span(usage.leadSeconds)}` : "";
  return [time, note(`in ${count(usage.slots.length, "slot")}${lead}`)];
}

function end(space, now) {
  const { stored } = space;
  if (!stored || stored.error) return ["–"];
  if (stored.kind === "snowflake") {
    const [date] = stored.ends.split("T");
    const left = secondsUntil(stored.ends, now);
    if (left <= 0) return [date, warning("has ended")];
    return [date, left < Infinity && (left < year ? warning : note)(`in ${span(left)}`)];
  }
  if (stored.kind === "family") return [`${roughly(stored.left)} numbers`, note(stored.zone ? "per member and period" : "per member")];
  const restart = stored.restarts && note(`restarts in ${span(untilRestart(stored))}`);
  if (stored.left === "0") return [warning("all reserved"), restart];
  const { seconds, words } = lasts(space) ?? {};
  return [`${roughly(stored.left)} left`, words && (seconds < year ? warning : note)(words), restart];
}

// lasts puts a counter's time left in words, unless it is unknown or endless.
export function lasts(space) {
  const { seconds, rate, known } = timeLeft(space);
  if (!(seconds < 1000 * year)) return undefined;
  return { seconds, words: known ? `${span(seconds)} at the fleet's ${roughly(rate)}/s` : `at most ${span(seconds)}, by this server alone` };
}
