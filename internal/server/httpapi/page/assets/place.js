// The open space, the search and the page of the table. They live in the address, so a reload or a link finds them again.

import { el } from "./dom.js";

// place returns {space, find, after}, each of which can be absent.
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function address(change) {
  const pairs = Object.entries({ ...place(), ...change }).filter(([, value]) => value);
  return `#${new URLSearchParams(pairs).toString().replaceAll("%3A", ":")}`;
}

// link leads to the present place with a change.
export const link = (change, text) => el("a", { href: address(change) }, text);

// go makes a change without adding to the browser's history.
export const go = (change) => history.replaceState(null, "", address(change));
