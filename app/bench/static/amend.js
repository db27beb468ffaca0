// Repeating, retaking, voiding and correcting a scan. Each amendment leaves a trail.

import { get, send } from "./api.js";
import { action, ask, button, field, h } from "./dom.js";
import { go, operator } from "./places.js";
import { millimetres } from "./wording.js";

const reasonField = () => field("Reason", { name: "reason", required: true, maxlength: 400 });

export function amendments({ open, isToday }, scan) {
  if (scan.status === "void") return [];
  return [
    isToday && button("", "Repeat", () => open(scan.joint, { again: "yes" })),
    isToday && button("", "Retake", () => ask({
      title: `Retake ${scan.joint}`,
      text: "This scan is voided once the new one has succeeded.",
      fields: reasonField(),
      confirm: "Place the finger again",
      submit: ({ reason }) => open(scan.joint, { retakes: scan.id, reason }),
    })),
    button("", "Correct", () => correct(scan)),
    button("", "Void", () => ask({
      title: `Void this scan of ${scan.joint}`,
      text: "It is then left out of every comparison, for good. Its frames are kept.",
      fields: reasonField(),
      confirm: "Void it",
      submit: async ({ reason }) => {
        await send(`scans/${scan.id}/void`, { reason, by: operator() });
        open(scan.joint);
      },
    })),
  ];
}

async function correct(scan) {
  const corrected = await ask({
    title: "Correct this scan’s record",
    fields: [
      field("Subject", { name: "subject", required: true, value: scan.subject }),
      field("Joint", { name: "joint", required: true, value: scan.joint }),
      field("Circumference, mm", { name: "mm", inputmode: "decimal", value: scan.circumference_mm }),
      reasonField(),
    ],
    confirm: "Correct it",
    submit: async ({ mm, ...changes }) => {
      // Or a slip here would invent a subject, and lose the scan to them.
      await get("course", { subject: changes.subject });
      return send(`scans/${scan.id}/correction`, { ...changes, circumference_mm: millimetres(mm), by: operator() });
    },
  });
  if (corrected) go("visit", { subject: corrected.subject, visit: corrected.visit, joint: corrected.joint, scan: corrected.id });
}

/** For a scan that the foot switch took before the tape was read. */
export function circumferenceForm(scan) {
  const onsubmit = action(({ target }) => send(`scans/${scan.id}/correction`, {
    circumference_mm: millimetres(target.elements.mm.value), reason: "Measured after the scan.", by: operator(),
  }));
  return h("form.notice.inline", { onsubmit },
    field("A verdict needs the circumference, in mm", { name: "mm", inputmode: "decimal", required: true, autofocus: true }),
    h("button.primary", "Add it"));
}
