// Keeps the page in step with the server.

import { ask, hasToken, setToken } from "./api.js";
import { clearDecoder, offerSpaces } from "./decode.js";
import { detail } from "./detail.js";
import { byId, el, sentence, show } from "./dom.js";
import { sample } from "./rates.js";
import { row } from "./rows.js";

const interval = 2000;
const pageSize = 15;
const eraLabels = { waiting: "Waiting after a failover", "in doubt": "Store in doubt", moved: "Store moved", filling: "Move unfinished" };

const main = document.querySelector("main");
let starts = []; // for each page after the first, the name that it follows
let listed = [];
let selected = null; // a name
let answeredAt = null;
let round = 0; // a refresh gives up once a later one has begun
let timer;

async function refresh() {
  const mine = ++round;
  clearTimeout(timer);
  if (document.hidden) return;

  const prefix = byId("prefix").value.toWellFormed().trim();
  const after = starts.at(-1) ?? justBefore(prefix);
  const answer = await ask(after ? `v1/status?after=${encodeURIComponent(after)}` : "v1/status");
  if (mine !== round) return;
  if (answer.status === 401) return askForToken();
  if (answer.value) {
    const space = showSpaces(answer.value, prefix);
    const about = space && !answer.value.storeError && (await inspect(space));
    if (mine !== round) return;
    byId("detail").hidden = !about;
    show(byId("detail"), about && detail(space, about));
  } else {
    const age = answeredAt ? ` The figures below are from ${answeredAt.toLocaleTimeString()}.` : "";
    setState("down", answer.status ? "Refused" : "Server down", `${sentence(answer.error)} This page keeps trying.${age}`);
  }
  timer = setTimeout(refresh, interval);
}

// inspect asks only for what the listing leaves out, which is a snowflake's slots.
function inspect({ name, stored }) {
  return stored && stored.kind !== "snowflake" ? { value: stored } : ask(`v1/status/${encodeURIComponent(name)}`);
}

// justBefore returns a text that sorts below the names with this prefix, and above all earlier names.
const justBefore = (prefix) => prefix && `${prefix.slice(0, -1)}${String.fromCharCode(prefix.charCodeAt(prefix.length - 1) - 1)}~`.toWellFormed();

function setState(state, label, trouble = "") {
  document.body.dataset.state = state;
  show(byId("state"), new Text(label));
  show(byId("trouble"), new Text(trouble));
  byId("trouble").hidden = !trouble;
  byId("login").hidden = state !== "locked";
  byId("forget").hidden = !hasToken();
}

function askForToken() {
  const refused = hasToken();
  setToken("");
  setState("locked", "Token needed", refused ? "That token is not one of this server's." : "");
  main.hidden = true;
  [starts, selected, answeredAt] = [[], null, null];
  show(byId("rows"));
  show(byId("detail"));
  clearDecoder();
  byId("token").focus();
}

// join pairs each space's stored definition with this server's usage of it. Either can be missing.
function join({ spaces, usage }) {
  const byName = new Map(spaces.map((stored) => [stored.name, { name: stored.name, stored }]));
  for (const used of usage) byName.set(used.name, { ...byName.get(used.name), name: used.name, usage: used });
  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

// showSpaces fills the table, and returns the selected space.
function showSpaces(overview, prefix) {
  const { era, storeError, time } = overview;
  if (storeError) setState("degraded", "Store down", `${sentence(storeError)} IDs are issued while each space's reserve lasts.`);
  else if (era?.remedy) setState("degraded", eraLabels[era.state], sentence(era.remedy));
  else setState("live", "Live");
  main.hidden = false;
  answeredAt = new Date();

  const matching = join(overview).filter(({ name }) => name.startsWith(prefix));
  listed = matching.slice(0, pageSize);
  sample(listed);
  const space = listed.find(({ name }) => name === selected) ?? listed.find(({ usage }) => usage?.kind === "snowflake") ?? listed[0];
  selected = space?.name;
  show(byId("rows"), listed.map((each) => row(each, each === space, time)));
  offerSpaces(listed.filter(({ stored }) => stored?.kind === "snowflake").map(({ name }) => name), selected);

  byId("prefix").hidden = !listed.length && !prefix;
  byId("empty").hidden = listed.length > 0;
  show(byId("empty"), whyEmpty(prefix, storeError));
  byId("previous").disabled = !starts.length;
  byId("next").disabled = matching.length <= pageSize;
  byId("pager").hidden = byId("previous").disabled && byId("next").disabled;
  show(byId("position"), new Text(`Page ${starts.length + 1}`));
  return space;
}

function whyEmpty(prefix, storeError) {
  if (storeError) return el("span", {}, "Spaces cannot be listed without the store.");
  if (prefix) return el("span", {}, `No space's name starts with "${prefix}". Case matters.`);
  const first = el("code", {}, `curl ${new URL("v1/next/snowflake", location.href)}`);
  if (hasToken()) return el("span", {}, "No spaces yet, or none that this token covers. Make one with ", el("code", {}, "firn create NAME"), ".");
  return el("span", {}, "No spaces yet. Draw a first ID with ", first, ", or make a space with ", el("code", {}, "firn create NAME"), ".");
}

// on makes a change at an event, and refreshes the page at once.
function on(id, type, change) {
  byId(id).addEventListener(type, (event) => {
    change(event);
    refresh();
  });
}

on("rows", "click", ({ target }) => (selected = target.closest("tr").dataset.space));
on("prefix", "input", () => (starts = []));
on("previous", "click", () => starts.pop());
on("next", "click", () => {
  const { name } = listed.at(-1);
  if (starts.at(-1) !== name) starts.push(name); // a second click can come before the page has turned
});
on("forget", "click", () => setToken(""));
on("login", "submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  byId("token").value = "";
});
document.addEventListener("visibilitychange", refresh);
refresh();
