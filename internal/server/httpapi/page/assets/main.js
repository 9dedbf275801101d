// Keeps the page in step with the server.

import { ask, hasToken, setToken } from "./api.js";
import { clearDecoder, offerSpaces } from "./decode.js";
import { detail } from "./detail.js";
import { byId, el, sentence, show } from "./dom.js";
import { clearHealth, setState, showHealth } from "./health.js";
import { go, place } from "./place.js";
import { sample } from "./rates.js";
import { row } from "./rows.js";

const interval = 2000;
const pageSize = 15;

const main = document.querySelector("main");
let earlier = []; // where the pages before this one start
let known = []; // the spaces of the latest answer, from the top of the table on
let stored = { spaces: [] }; // the latest that the store gave: {query, spaces, at}
let selected; // a name
let inspected = {}; // the latest answer about one space: {name, about}
let inspecting; // the question about one space whose answer is awaited: {name}
let reveal = Boolean(place().space); // whether to bring the selected space into view
let answeredAt;
let round = 0; // a refresh gives up once a later one has begun
let timer;

async function refresh() {
  const mine = ++round;
  clearTimeout(timer);
  if (document.hidden) return;

  const { find = "", after = "" } = place();
  const query = String(new URLSearchParams(Object.entries({ prefix: find, after }).filter(([, value]) => value)));
  const answer = await ask(query ? `v1/status?${query}` : "v1/status");
  if (mine !== round) return;
  if (answer.status === 401) return lock(hasToken() ? "That token is not one of this server's." : "");
  byId("login").hidden = true;
  byId("forget").hidden = !hasToken();
  if (answer.value) {
    showOverview(answer.value, query);
  } else {
    const age = answeredAt ? ` The figures below are from ${answeredAt.toLocaleTimeString()}.` : "";
    setState("down", answer.status ? "Refused" : "Server down", `${sentence(answer.error)} This page keeps trying.${age}`);
  }
  timer = setTimeout(refresh, interval);
}

// lock drops the token and all that it showed, without the server's help.
function lock(why) {
  round++;
  clearTimeout(timer);
  setToken("");
  setState("locked", "Token needed", why);
  main.hidden = byId("forget").hidden = true;
  [earlier, known, stored, inspected] = [[], [], { spaces: [] }, {}];
  selected = inspecting = answeredAt = undefined;
  for (const id of ["rows", "empty", "detail"]) show(byId(id));
  sample([]);
  clearHealth();
  clearDecoder();
  byId("login").hidden = false;
  byId("token").focus();
}

// join pairs each space's stored definition with this server's usage of it. Either can be missing.
function join(spaces, usage) {
  const byName = new Map(spaces.map((stored) => [stored.name, { name: stored.name, stored }]));
  for (const used of usage) byName.set(used.name, { ...byName.get(used.name), name: used.name, usage: used });
  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

function showOverview(overview, query) {
  answeredAt = new Date();
  if (!overview.storeState) stored = { query, spaces: overview.spaces, at: answeredAt };
  else if (stored.query !== query) stored = { spaces: [] };
  known = join(stored.spaces, [...overview.usage, ...overview.memberUsage]);
  const listed = known.slice(0, pageSize);
  const usual = listed.find(({ name }) => name === selected) ?? listed.find(({ usage }) => usage?.kind === "snowflake") ?? listed[0];
  selected = place().space || usual?.name;

  const space = selectedSpace();
  const watched = !space || known.some(({ name }) => name === selected) ? known : [...known, space];
  sample(watched, overview.time);
  main.hidden = false;
  showHealth(overview, watched, stored.at);
  show(byId("rows"), listed.map((each) => row(each, each.name === selected, overview.time)));
  showPager(overview.storeState);
  showDetail();
  if (space && needsInspecting()) inspect(selected);
}

function showPager(storeState) {
  const { find, after } = place();
  byId("prefix").hidden = !known.length && !find;
  byId("empty").hidden = known.length > 0;
  show(byId("empty"), !known.length && whyEmpty(find, storeState));
  byId("previous").disabled = !after;
  show(byId("previous"), new Text(after && !earlier.length ? "First" : "Previous")); // a link has no earlier pages
  byId("next").disabled = known.length <= pageSize;
  byId("pager").hidden = byId("previous").disabled && byId("next").disabled;
}

function whyEmpty(find, storeState) {
  if (storeState) return el("span", {}, "Spaces are listed once the store answers.");
  if (find) return el("span", {}, `No space's name starts with "${find}". Case matters, and a family's member is listed after its first use.`);
  const first = el("code", {}, `curl ${new URL("v1/next/snowflake", location.href)}`);
  if (hasToken()) return el("span", {}, "No spaces yet, or none that this token covers. Make one with ", el("code", {}, "firn create NAME"), ".");
  return el("span", {}, "No spaces yet. Draw a first ID with ", first, ", or make a space with ", el("code", {}, "firn create NAME"), ".");
}

// The listing has all there is to say of a space, but for a snowflake's slots.
const needsInspecting = () => !known.some(({ name, stored }) => name === selected && stored && stored.kind !== "snowflake");

function selectedSpace() {
  if (!selected) return undefined;
  const space = known.find(({ name }) => name === selected) ?? { name: selected };
  const about = needsInspecting() ? inspected.name === selected && inspected.about : { value: space.stored };
  return { ...space, stored: space.stored ?? about.value, about };
}

// inspect goes at its own pace, so that a slow store does not hold up the rest of the page.
async function inspect(name) {
  if (inspecting?.name === name) return;
  const question = (inspecting = { name });
  const about = await ask(`v1/status/${encodeURIComponent(name)}`);
  if (question !== inspecting) return;
  [inspected, inspecting] = [{ name, about }, undefined];
  showDetail();
}

function showDetail() {
  const space = selectedSpace();
  const panel = byId("detail");
  panel.hidden = !space;
  show(panel, space && detail(space));
  offerSpaces([...known.slice(0, pageSize), space].map((each) => each?.stored).filter((each) => each?.kind === "snowflake" || each?.pattern), selected);
  if (!reveal || !space) return;
  panel.scrollIntoView({ block: "nearest" });
  reveal = !space.about; // it grows once it has its answer
}

// on makes a change at an event, and refreshes the page at once.
function on(id, type, change) {
  byId(id).addEventListener(type, (event) => {
    change(event);
    refresh();
  });
}

// arrive follows a link, or the browser's back button.
function arrive() {
  const { find = "" } = place();
  if (find !== byId("prefix").value.trim()) {
    byId("prefix").value = find;
    earlier = [];
    if (!main.hidden) byId("spaces").scrollIntoView({ block: "nearest" });
  }
  refresh();
}

main.addEventListener("click", ({ target, ctrlKey, metaKey, shiftKey }) => {
  const link = target.closest("a");
  if (!link) return target.closest("#rows tr")?.querySelector("a").click();
  if (link.closest("#detail") || ctrlKey || metaKey || shiftKey) return;
  reveal = true;
  if (link.hash === location.hash) showDetail();
});
on("prefix", "input", ({ target }) => {
  earlier = [];
  go({ find: target.value.toWellFormed().trim(), after: "" });
});
on("previous", "click", () => go({ after: earlier.pop() }));
on("next", "click", () => {
  const { after } = place();
  const last = known[pageSize - 1]?.name;
  if (after === last) return; // a second click can come before the page has turned
  earlier.push(after);
  go({ after: last });
});
on("login", "submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  byId("token").value = "";
});
byId("forget").addEventListener("click", () => {
  history.replaceState(null, "", location.pathname);
  byId("prefix").value = "";
  lock("");
});
document.addEventListener("visibilitychange", () => byId("login").hidden && refresh());
addEventListener("hashchange", arrive);
arrive();
