// One joint before its scan: arm the preview, place the finger, type the circumference, scan.

import { Unreachable, send } from "./api.js";
import { action, ask, button, field, fill, h } from "./dom.js";
import { operator } from "./places.js";
import { livePreview } from "./preview.js";
import { jointInWords, millimetres } from "./wording.js";

export function placingPanel({ course, visit, entry, parameters }, onscan) {
  const { joint, last_circumference_mm: lastMm, plausible_mm: plausibleMm } = entry;
  const where = { subject: course.subject.name, visit: visit.name, joint };
  const draftKey = JSON.stringify(where);
  const preview = livePreview(entry.baseline);
  const notice = h("div", { role: "alert" });
  const tape = field("Circumference, mm", {
    inputmode: "decimal", autofocus: true, maxlength: 9,
    value: visit.scans.findLast((scan) => scan.joint === joint && scan.status !== "void")?.circumference_mm ?? sessionStorage.getItem(draftKey),
    oninput: ({ target }) => sessionStorage.setItem(draftKey, target.value),
  });
  const input = tape.querySelector("input");
  let confirmedMm = null;
  // Kept until the station has answered, so that trying again cannot store a second scan.
  let requestId = null;

  async function circumference() {
    const typedMm = millimetres(input.value);
    const isPlausible = !plausibleMm || (plausibleMm[0] <= typedMm && typedMm <= plausibleMm[1]);
    if (typedMm === null || isPlausible || typedMm === confirmedMm) return { mm: typedMm };
    return ask({
      title: "Measure once more",
      text: `${joint} was ${lastMm} mm last time, and you typed ${typedMm} mm. Check the joint and the tape.`,
      fields: field("Circumference again, mm", { name: "mm", inputmode: "decimal", required: true }),
      confirm: "Scan with this",
      submit: ({ mm }) => ({ mm: (input.value = confirmedMm = millimetres(mm)) }),
    });
  }

  async function scan() {
    const taped = await circumference();
    if (!taped) return;
    fill(notice);
    requestId ??= crypto.randomUUID();
    const { retakes, reason } = parameters;
    try {
      const outcome = await send("scans", { ...where, circumference_mm: taped.mm, operator: operator(), request_id: requestId, retakes, reason });
      requestId = null;
      if (!outcome.ok) return refuse(outcome);
      sessionStorage.removeItem(draftKey);
      await onscan(outcome);
    } catch (error) {
      if (!(error instanceof Unreachable)) requestId = null;
      throw error;
    }
  }

  function refuse({ problems }) {
    fill(notice, h("div.notice", h("strong", "The scan was refused."), problems.map((problem) => h("p", problem))));
  }

  const onsubmit = action(async () => {
    if (input.value.trim()) return scan();
    input.focus();
    throw new Error("Type the joint’s circumference first.");
  });
  const arm = button("", "Arm the laser for preview", async () => {
    if (preview.isArmed()) return preview.disarm();
    await preview.arm(where);
    input.focus();
  });
  const submit = h("button.primary", "Scan ", h("kbd", "F9"));
  const purpose = parameters.retakes ? "Retake" : entry.accepted && "Repeat";
  return {
    element: [
      h("div.heading", h("h2", joint, h("span.muted", jointInWords(joint))), purpose && h("span.chip", purpose)),
      h("div.placing", preview.picture, h("form", { onsubmit },
        preview.guidance, notice, arm, tape, lastMm && h("p.muted", `Last time: ${lastMm} mm`), submit, preview.meters)),
    ],
    refuse,
    pedal: scan,
    leave: preview.disarm,
    status(status) {
      preview.status(status);
      arm.textContent = preview.isArmed() ? "End the preview" : "Arm the laser for preview";
      submit.disabled = arm.disabled = !["idle", "previewing"].includes(status.state);
    },
  };
}
