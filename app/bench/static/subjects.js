// Find a subject, or add one.

import { get, send } from "./api.js";
import { action, ask, button, field, h, refill, showMessage } from "./dom.js";
import { operator } from "./operator.js";
import { go, place } from "./places.js";

export async function subjectsView() {
  const search = h("input.search", {
    type: "search", autofocus: true, maxlength: 64, autocomplete: "off",
    "aria-label": "Pseudonym", placeholder: "Type a pseudonym",
    oninput: () => refresh().catch((error) => showMessage(error.message)),
  });
  const results = h("div");

  /** Resolves to the subject with exactly the typed name, if there is one. */
  async function refresh() {
    const typed = search.value.trim().replace(/\s+/g, " ");
    const found = await get("subjects", { beginning: typed });
    const exact = found.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
    if (typed !== search.value.trim().replace(/\s+/g, " ")) return exact;
    refill(results,
      !typed && h("p.muted", found.length ? "Seen last" : "Nobody has been scanned here yet. Type the first pseudonym."),
      h("ul.rows", found.map(row)),
      typed && !exact && button(found.length ? "" : ".primary", `Add “${typed}” as a new subject`, () => add(typed)));
    return exact;
  }

  const onsubmit = action(async () => {
    const exact = await refresh();
    if (exact) go("course", { subject: exact.name });
    else results.querySelector("a, button")?.focus();
  });
  await refresh();
  return { element: h("section.card.narrow", h("h1", "Subjects"), h("form", { onsubmit }, search), results), refresh };
}

function row({ name, notes, last_visit }) {
  return h("li", h("a", { href: place("course", { subject: name }), "data-key": name },
    h("strong", name), h("span.muted.notes", notes), h("span.muted", last_visit ?? "no visit yet")));
}

async function add(subject) {
  const by = await operator();
  const added = await ask({
    title: `Add ${subject}`,
    text: "Use a pseudonym, and write nothing in the notes that identifies the person.",
    fields: field("Notes", { name: "notes", rows: 3, maxlength: 4000 }),
    confirm: "Add and start the visit",
    submit: ({ notes }) => send("subjects", { subject, notes: notes || null, by }),
  });
  if (added) await startVisit(added.name);
}

export async function startVisit(subject) {
  const visit = await send("visits", { subject, by: await operator() });
  go("visit", { subject: visit.subject, visit: visit.name });
}
