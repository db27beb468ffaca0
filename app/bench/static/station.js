// Looking after the station: daily check, calibration, repeatability and self-test.

import { get, send } from "./api.js";
import { action, ask, button, field, fill, h, refill } from "./dom.js";
import { operator } from "./operator.js";
import { light } from "./statusbar.js";
import { neededMillimetres } from "./tape.js";
import { counted } from "./wording.js";

const TITLES = { dark: "Dark and bad pixels", flat: "Flat field", linearity: "Linearity", scale: "Scale", reference: "Reference phantom" };
const FAULTS = ["saturated", "too dark", "no finger", "cut off", "not one bell", "light leak", "movement"];

export async function stationView(_, { camera }) {
  let known = await get("calibration");
  const instruction = (step) => known.steps.find((each) => each.step === step).instruction;
  const said = {};
  const [daily, guided, repeats] = [h("section.card"), h("section.card.tall"), h("section.card")];
  let current = known.full.find((step) => !known.calibration?.[step]);
  let series = null;

  async function run(step, more = {}) {
    const request = { step, operator: await operator(), ...more };
    said[step] = light("working", "Measuring…");
    draw();
    const { passed, message, next_step } = await send("calibration", request)
      .catch((error) => ({ passed: false, message: error.message }));
    said[step] = light(passed ? "ok" : "failure", message);
    if (passed && step === current) {
      current = next_step;
      if (next_step && !known.full.includes(next_step)) said[next_step] = light("warning", `To finish the calibration, run the ${next_step} now.`);
    }
    await refresh();
  }

  function stepRow(step) {
    const isDone = Boolean(known.calibration?.[step]);
    const ruler = step === "scale" && field("Its ruler as printed, mm", { inputmode: "decimal", value: 100 });
    const measure = () => run(step, ruler ? { ruler_mm: neededMillimetres(ruler.querySelector("input").value) } : {});
    const redo = h("button.quiet", { "aria-label": `Redo ${step}`, onclick: action(() => {
      if (step === "reference") return replaceReference();
      current = step;
      draw();
    }) }, "Redo");
    return h("li", { "data-done": isDone, "aria-current": step === current && "step" },
      h("div.heading", h("strong", TITLES[step]), step !== current && isDone && redo),
      step === current && [h("p", instruction(step)),
        h("div.inline", ruler, ruler && button("", "Get the target", saveTarget), button(".primary", "Measure", measure, step))],
      h("p", { role: "status" }, said[step]));
  }

  async function replaceReference() {
    const answer = await ask({
      title: "Start a new reference?",
      text: `No later scan can then be compared with an earlier one. After a change of phantom, laser or camera, bridge instead. ${instruction("reference")}`,
      fields: field("Name on the phantom", { name: "phantom", required: true }),
      confirm: "Start anew",
      submit: ({ phantom }) => ({ phantom, anew: true }),
    });
    if (answer) await run("reference", answer);
  }

  async function bridge() {
    const answer = await ask({
      title: "Bridge to a new phantom, laser or camera",
      text: instruction("bridge"),
      fields: field("Name on the new phantom, if that is what changed", { name: "phantom" }),
      confirm: "Measure",
      submit: ({ phantom }) => ({ phantom: phantom || null }),
    });
    if (answer) await run("bridge", answer);
  }

  async function beginSeries() {
    series = await ask({
      title: "Whose finger?",
      text: "The scans are stored in today’s visit of this pseudonym, which is added if it is new.",
      fields: [field("Subject", { name: "subject", required: true }), field("Joint", { name: "joint", required: true, value: "R-PIP2" }),
        field("Circumference, mm", { name: "mm", inputmode: "decimal", required: true })],
      confirm: "Begin",
      submit: ({ mm, ...where }) => ({ request: { ...where, circumference_mm: neededMillimetres(mm) }, good: 0 }),
    });
    draw();
  }

  async function repeat() {
    const { ok, problems } = await send("scans", { ...series.request, operator: await operator() });
    series.good += ok;
    said.repeats = !ok && light("failure", problems.join(" "));
    if (series.good === known.repeats_scans) series = null;
    await refresh();
  }

  function draw() {
    const reference = known.calibration?.reference;
    refill(daily, h("h2", "Daily check"),
      h("p", reference ? `${instruction("check")} It is phantom ${reference.parts.phantom}.` : "It needs a reference phantom: calibrate the station first."),
      reference && h("div.actions", button(".primary", "Run the daily check", () => run("check")), button("", "Bridge…", bridge)),
      h("p", { role: "status" }, said.check), h("p", { role: "status" }, said.bridge));
    refill(guided, h("h2", "Calibration", known.calibration && h("span.muted", `version ${known.calibration.version}, ${known.calibration.created_at.slice(0, 10)}`)),
      h("ol.steps", known.full.map(stepRow)));
    refill(repeats, h("h2", "Repeatability", h("span.muted", known.repeats_so_far ? `from ${counted(known.repeats_so_far, "repeat")}` : "not yet measured")),
      h("p", series ? `Scan ${series.good + 1} of ${known.repeats_scans}, of ${series.request.joint} of ${series.request.subject}. ${known.repeats_instruction}` : `One finger, scanned ${known.repeats_scans} times, shows how large a change must be to count.`),
      h("div.actions", series ? [button(".primary", "Scan", repeat, series.good + 1), button("", "End the series", () => ((series = null), draw()))] : button("", "Begin a series", beginSeries)),
      h("p", { role: "status" }, said.repeats));
  }

  async function refresh() {
    known = await get("calibration");
    draw();
  }

  draw();
  return { element: h("div.station", daily, guided, repeats, selfTest(camera)), pedal: () => series && repeat() };
}

async function saveTarget() {
  const href = `data:image/svg+xml,${encodeURIComponent(await get("calibration/target"))}`;
  h("a", { href, download: "scale-target.svg" }).click();
}

function selfTest({ simulated, practice_fault }) {
  const findings = h("div", { role: "status" });
  const check = async () => fill(findings, (await send("doctor"))
    .map(({ level, subject, text, advice }) => h("p", light(level, [h("strong", `${subject}: `), `${text} ${advice}`]))));
  const onchange = action(({ target }) => send("simulator/fault", { fault: target.value || null }, "PUT"));
  return h("section.card", h("h2", "Self-test"), h("p", "Checks each part. The laser stays off."),
    h("div.actions", button("", "Check the station", check),
      simulated && h("label", "Practise a fault ", h("select", { onchange },
        h("option", { value: "" }, "none"), FAULTS.map((fault) => h("option", { selected: fault === practice_fault }, fault))))),
    findings);
}
