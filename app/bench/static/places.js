// Where the operator is stands in the address, so that a reload comes back to it.

import { query } from "./api.js";

export function place(view, parameters = {}) {
  return `#${view}?${query(parameters)}`;
}

export function go(view, parameters) {
  location.hash = place(view, parameters);
}

export function currentPlace() {
  const [view, parameters] = location.hash.slice(1).split("?");
  return [view, Object.fromEntries(new URLSearchParams(parameters))];
}
