// The answer to "is anything wrong?": the state in the header, the banner, and the spaces in trouble.

import { byId, el, note, sentence, show } from "./dom.js";
import { link } from "./place.js";
import { timeLeft } from "./rates.js";
import { count, exact, span } from "./words.js";

const soon = 15 * 60; // seconds left that put a counter in trouble
const eraLabels = { waiting: "Waiting after a failover", "in doubt": "Store in doubt", moved: "Store moved", filling: "Move unfinished" };
const reserves = "IDs are issued while each space's reserve lasts.";
const storeStates = {
  slow: ["Store slow", "The store is slow to answer, or out of reach."],
  down: ["Store down", "The store cannot be reached."],
  unreadable: ["Store unreadable", "The store answers, but a record that every space needs cannot be read."],
};

const slotsRead = new Map(); // by snowflake: the trouble in its slots, if any. The server reads only a few each time.
let troubles = new Map(); // by space

export const troubleOf = (name) => troubles.get(name);

export const hasTroubleUnder = (family) => [...troubles.keys()].some((name) => name.startsWith(family.slice(0, -1)));

// setState fills the header and the banner. The cause is the server's own words, for those who ask.
export function setState(state, label, advice = "", cause = "") {
  document.body.dataset.state = state;
  document.title = state === "live" ? "firn status" : `${label} · firn status`;
  show(byId("state"), new Text(label));
  show(byId("advice"), new Text(advice));
  show(byId("cause"), new Text(cause));
  byId("cause").parentNode.hidden = !cause;
  byId("trouble").hidden = !advice;
}

export function clearHealth() {
  slotsRead.clear();
  troubles.clear();
  show(byId("health"));
}

// showHealth takes an overview, the spaces whose rates are known, and when the store last answered.
export function showHealth({ era, storeState, storeError, writeState, writeError, notReady, trouble }, spaces, storedAt) {
  const total = gather(trouble, spaces, storeState);
  const headline = `${count(total, "space")} in trouble`;
  const gaps = storeState ? [] : unchecked(trouble);
  if (storeState) {
    const [label, words] = storeStates[storeState];
    const age = storedAt ? ` What it says below is from ${storedAt.toLocaleTimeString()}.` : "";
    setState("degraded", label, `${words} ${reserves}${age}`, storeError);
  } else if (era?.remedy) setState("degraded", eraLabels[era.state], sentence(era.remedy));
  else if (writeState === "slow") setState("degraded", "Store slow", "The store takes over 2 s to read and write a record, so calls may wait.");
  else if (writeState) setState("degraded", "Store refuses writes", `The store can be read, but not written. ${reserves}`, writeError);
  else if (notReady) setState("failing", "Not ready", sentence(notReady));
  else if (total) setState("failing", headline);
  else setState("live", gaps.length ? "Live" : "Live, nothing wrong");

  byId("health").hidden = !total && !gaps.length;
  show(
    byId("health"),
    el("h2", {}, total ? headline : "No trouble found"),
    total && el("ul", {}, [...troubles.values()].map((each) => item(each, storeState))),
    total > troubles.size && note(`The first ${exact(troubles.size)} are listed.`),
    gaps.map(note),
  );
}

function item({ name, problem, detail }, storeState) {
  const words = storeState && problem === "cannot reserve" ? "It is waiting for the store." : sentence(detail);
  return el("li", { "data-key": name }, link({ space: name }, name), el("strong", { class: "warning" }, problem), note(words));
}

// gather adds what only a watcher can know to the server's list, and returns how many spaces are in trouble.
function gather(trouble, spaces, storeState) {
  const listed = trouble.spaces.map((each) => [each.name, each]);
  troubles = new Map(storeState ? [...troubles, ...listed] : listed); // a store that is down mends nothing
  for (const name of trouble.slotsRead) slotsRead.set(name, troubles.get(name)?.inSlots && troubles.get(name));
  const others = [...slotsRead.values(), ...spaces.map(runningOut)].filter((each) => each && !troubles.has(each.name));
  for (const each of others) troubles.set(each.name, each);
  // Beyond the end of the server's list, there is no telling whether it counted these too.
  return trouble.count > listed.length ? Math.max(trouble.count, troubles.size) : troubles.size;
}

function runningOut(space) {
  const seconds = space.stored?.kind === "counter" ? timeLeft(space).seconds : Infinity;
  return seconds < soon && { name: space.name, problem: "running out", detail: `its numbers last about ${span(seconds)} at the present rate` };
}

const unchecked = ({ slotsToRead: snowflakes, partlyRead }) =>
  [
    slotsRead.size < snowflakes && `The slots of ${exact(slotsRead.size)} of ${count(snowflakes, "snowflake")} have been checked so far.`,
    partlyRead.length && `Too many members to check them all: ${partlyRead.join(", ")}. Those open on this server are checked, and a search finds any.`,
  ].filter(Boolean);
