// Shows the view that the address names, and passes the station's events on to it.
//
// A view is `async (parameters, status) => ({element, ...hooks})`. Its hooks are all optional:
// `move(parameters)` (true if it can show those itself), `refresh()` when records have changed,
// `status(status)`, `scan(outcome)`, `pedal()`, `enter()` and `leave()`.

import { listen, send } from "./api.js";
import { courseView } from "./course.js";
import { action, fill, h, showMessage } from "./dom.js";
import { gradingView } from "./grading.js";
import { currentPlace } from "./places.js";
import { reportView } from "./report.js";
import { stationView } from "./station.js";
import { showLostContact, showStatus } from "./statusbar.js";
import { subjectsView } from "./subjects.js";
import { visitView } from "./visit.js";

const VIEWS = { course: courseView, grading: gradingView, report: reportView, station: stationView, visit: visitView };
const PEDAL_KEY = "F9";
const PEDAL_REST_MS = 1000; // a bounce, or a press to see whether the first one took
const RETRY_MS = 1000;

const main = document.querySelector("main");
let view = null;
let status = null;

async function show() {
  const address = location.hash;
  const [name, parameters] = currentPlace();
  main.querySelector("dialog")?.close();
  if (!status || (view?.name === name && view.move?.(parameters))) return;
  view?.leave?.();
  view = null;
  const next = await (VIEWS[name] ?? subjectsView)(parameters, status).catch((error) => ({
    element: h("section.card.narrow", h("p.failure", error.message)),
    hasFailed: true,
  }));
  if (address !== location.hash) return;
  view = { name, ...next };
  view.enter?.();
  fill(main, view.element).scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main).focus();
  const section = `#${["grading", "station"].includes(name) ? name : "subjects"}`;
  for (const link of document.querySelectorAll("header nav a")) link.ariaCurrent = link.hash === section ? "page" : null;
  view.status?.(status);
}

function onStatus(now) {
  const before = status;
  status = now;
  showStatus(now);
  if (!before && (!view || view.hasFailed)) return show();
  view?.status?.(now);
  if (now.archive.revision !== before?.archive.revision) view?.refresh?.().catch((error) => showMessage(error.message));
}

async function watchStation() {
  for (;;) {
    let why = "The station does not answer.";
    await listen("events", { status: onStatus, scan: (outcome) => view?.scan?.(outcome) }).catch((error) => {
      why = error.message;
    });
    status = null;
    showLostContact(why);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

// Not an `action`: a second press must get through even if the first is stuck.
function stop() {
  send("stop").catch((error) => showMessage(error.message));
}

let pedalledAtMs = -Infinity;
const pedal = action(async () => {
  if (Date.now() - pedalledAtMs < PEDAL_REST_MS) return;
  try {
    await view?.pedal?.();
  } finally {
    pedalledAtMs = Date.now();
  }
});

document.getElementById("stop").addEventListener("click", stop);
addEventListener("keydown", (event) => {
  const dialog = main.querySelector("dialog");
  if (event.key === "Escape") {
    if (!dialog || status?.state !== "idle" || status.laser.emission !== "off") stop();
    dialog?.close();
  } else if (event.repeat && event.key === "Enter") {
    event.preventDefault(); // a key held down must not work the next view's button too
  } else if (event.key === PEDAL_KEY && !event.repeat && !dialog) {
    pedal(event);
  }
});

addEventListener("hashchange", show);
watchStation();
