// The investigator's part of the Study view: withdrawal and erasure, the lock, and the audit trail.

import { get, send } from "./api.js";
import { action, ask, button, field, fill, h, refill } from "./dom.js";
import { operator } from "./operator.js";

const MOST_OPEN_ITEMS = 8;

const reasonField = (required = true) => field(required ? "Reason" : "Reason, if any", { name: "reason", required, maxlength: 400, pattern: ".*\\S.*" });
const list = (lines) => h("ul.plain", lines.map((line) => h("li", line)));

export async function consent() {
  const [lock, outcome] = [h("section.card"), h("div", { role: "status" })];
  const pseudonym = field("Pseudonym", { required: true, maxlength: 64 });
  const input = pseudonym.querySelector("input");

  async function chosen() {
    fill(outcome);
    const typed = input.value.trim().replace(/\s+/g, " ");
    if (!typed) throw new Error("Type the subject’s pseudonym first.");
    const found = (await get("subjects", { beginning: typed })).find(({ name }) => name.toLowerCase() === typed.toLowerCase());
    if (!found) throw new Error(`There is no subject “${typed}”.`);
    return found;
  }

  async function refresh() {
    const locked = (await get("lock")).lock;
    refill(lock, h("h2", "Lock"), locked ? [
      h("p", `Locked on ${locked.at.slice(0, 10)}${locked.by ? ` by ${locked.by}` : ""}. Only an erasure can change the records.`),
      h("p", "Fingerprint: ", h("code", locked.fingerprint)),
      h("div.actions", button("", "Unlock", () => unlockStudy().then(refresh), "lock")),
    ] : [
      h("p", "A lock refuses further scans, grades and corrections, fixes the model, and gives a fingerprint that exports repeat."),
      h("div.actions", button("", "Lock the study", () => lockStudy().then(refresh), "lock")),
    ]);
  }

  const step = (work) => async () => {
    const answer = await work(await chosen(), outcome);
    fill(outcome, answer);
    if (answer) input.value = "";
  };
  await refresh();
  const element = h("div.consent",
    h("section.card", h("h2", "Withdrawal"),
      h("p", "A subject who has withdrawn takes no new scans, and their data is marked. Erasing also removes that data."),
      h("form.inline", { onsubmit: action(step(withdraw)) }, pseudonym, h("button", "Withdraw"), button("", "Erase", step(erase))),
      outcome),
    lock,
    h("section.card", h("h2", "Audit trail"),
      h("p", "Every entry, with who made it, when, the old and new value, and why."),
      h("div.actions", button("", "Download the audit trail", downloadAudit))));
  return { element, refresh };
}

async function withdraw({ name, withdrawn }) {
  const by = await operator();
  const done = await ask({
    title: withdrawn ? `${name} has withdrawn already` : `Withdraw ${name}`,
    text: withdrawn ? "If that was entered by mistake, you can take it back." : "They take no new scans. Their data is kept, and marked.",
    fields: reasonField(),
    confirm: withdrawn ? "Take it back" : "Record the withdrawal",
    submit: ({ reason }) => send("withdrawals", { subject: name, reason, by, undo: withdrawn }),
  });
  return done && h("p.notice", done.withdrawn ? `${name} has withdrawn.` : `${name} takes part again.`);
}

async function erase({ name }, outcome) {
  const by = await operator();
  fill(outcome, busy("Searching the records"));
  const plan = await get("erasure", { subject: name }).finally(() => fill(outcome));
  const working = h("div", { role: "status" });
  const done = await ask({
    title: `Erase ${name} for good`,
    fields: [list(plan.in_words), reasonField(), field(`Type ${name} to confirm`, { name: "confirm", required: true }), working],
    confirm: "Erase for good",
    submit: (typed) => {
      fill(working, busy("Erasing"));
      return send("erasure", { subject: name, by, ...typed }).finally(() => fill(working));
    },
  });
  return done && h("div.notice", h("strong", "Erased"), list(done.in_words), h("p", done.out_of_reach));
}

function busy(what) {
  return h("p", h("progress", { "aria-label": what }), ` ${what}…`);
}

async function lockStudy() {
  const by = await operator();
  const { conflicts, missing_grades } = await get("lock/open-items");
  const items = [
    ...conflicts.map((text) => `Conflict: ${text}`),
    ...missing_grades.map(({ subject, visit, joints }) => `Missing grade: ${subject}, visit ${visit}: ${joints.join(" ")}`),
  ];
  const more = items.length - MOST_OPEN_ITEMS;
  await ask({
    title: "Lock the study",
    text: items.length ? "These would stay as they are:" : "There is no open conflict, and no grade is missing.",
    fields: [
      items.length > 0 && list(items.slice(0, MOST_OPEN_ITEMS)),
      more > 0 && h("p", `And ${more} more, which “rascan study lock --dry-run” lists.`),
      reasonField(false),
    ],
    confirm: items.length ? "Lock it all the same" : "Lock it",
    submit: ({ reason }) => send("lock", { reason: reason || null, by }),
  });
}

async function unlockStudy() {
  const by = await operator();
  await ask({
    title: "Unlock the study",
    text: "Your name and reason go into the audit trail.",
    fields: reasonField(),
    confirm: "Unlock it",
    submit: ({ reason }) => send("unlock", { reason, by }),
  });
}

async function downloadAudit() {
  // The byte-order mark tells Excel that it is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", await get("audit")], { type: "text/csv" }));
  h("a", { href, download: "audit.csv" }).click();
  URL.revokeObjectURL(href);
}
