// A visit: the hands on one side, and on the other one joint being placed or its result.

import { get, send } from "./api.js";
import { action, button, fill, h, refill, showMessage } from "./dom.js";
import { hands, legend } from "./hands.js";
import { go, operator, place } from "./places.js";
import { placingPanel } from "./placing.js";
import { resultPanel } from "./result.js";
import { verdictChip } from "./wording.js";

export async function visitView(parameters, status) {
  const { subject, visit: name } = parameters;
  const side = h("aside.card");
  const stage = h("section.card");
  let course, visit, panel, panelKey;
  let isChoosing = false;

  const isToday = () => visit.date === status.today;
  const open = (joint, more = {}) => go("visit", { subject, visit: name, joint, ...more });
  const entryOf = (joint) => visit.joints.find((each) => each.joint === joint);
  const selected = () => parameters.joint ?? (isToday() && visit.next_joint || visit.joints[0]?.joint);
  const stateOf = (joint) => entryOf(joint) && (entryOf(joint).accepted ? "done" : joint === visit.next_joint ? "next" : "due");

  async function load() {
    course = await get("course", { subject });
    visit = course.visits.find((each) => each.name === name);
    if (!visit) throw new Error(`${subject} has no visit “${name}”.`);
  }

  async function toggle(joint) {
    const joints = visit.joints.map((each) => each.joint);
    const others = joints.filter((each) => each !== joint);
    if (visit.scans.some((scan) => scan.joint === joint)) throw new Error(`${joint} has been scanned, and stays in the visit.`);
    if (!others.length) throw new Error("A visit needs at least one joint.");
    await send("visits", { subject, visit: name, joints: entryOf(joint) ? others : [...joints, joint], by: operator() });
    await refresh();
  }

  function drawSide() {
    const done = visit.joints.filter((each) => each.accepted);
    const onpick = isChoosing ? (joint) => action(() => toggle(joint))() : open;
    refill(side,
      h("h1", h("a", { href: place("course", { subject }) }, course.subject.name)),
      h("p.muted", [visit.is_baseline ? "Baseline" : "Follow-up", name !== visit.date && name, visit.date,
        `${done.length} of ${visit.joints.length} done`].filter(Boolean).join(" · ")),
      hands({ stateOf, selected: !isChoosing && selected(), offerAll: isChoosing, onpick }),
      isChoosing ? h("p.legend", "Pick a joint to add it or take it out.") : legend(),
      h("div.actions",
        isToday() && button(isChoosing ? ".primary" : "", isChoosing ? "Done choosing" : "Choose joints", () => {
          isChoosing = !isChoosing;
          drawSide();
        }),
        done.length > 0 && h("a.button", { href: place("report", { subject, visit: name }) }, "Report")),
      h("ul.tally", done.filter((each) => each.comparison).map(({ joint, comparison }) =>
        h("li", h("a", { href: place("visit", { subject, visit: name, joint }), "data-key": `tally ${joint}` }, joint, verdictChip(comparison))))));
  }

  function drawStage() {
    const entry = entryOf(selected()) ?? visit.joints[0];
    const scanId = parameters.again || parameters.retakes ? null : (parameters.scan ?? entry.accepted);
    const scan = visit.scans.find(({ id, joint }) => id === scanId && joint === entry.joint);
    // Built anew only when what it shows has changed, so that typing and preview go on.
    const key = JSON.stringify(scan ? [parameters, entry, visit.scans, visit.next_joint] : [entry.joint, entry.baseline, parameters.retakes]);
    if (key === panelKey) return;
    panel?.leave?.();
    const context = { course, visit, entry, parameters, open, isToday: isToday() };
    if (scan) panel = resultPanel(context, scan);
    else if (isToday()) panel = placingPanel(context, showOutcome);
    else panel = { element: h("p.muted", `${entry.joint} has no accepted scan at this visit.`) };
    panelKey = key;
    fill(stage, panel.element);
    if (!isChoosing && !document.querySelector("dialog")) stage.querySelector("[autofocus]")?.focus({ preventScroll: true });
    panel.status?.(status);
  }

  function draw() {
    drawSide();
    drawStage();
  }

  async function refresh() {
    await load();
    draw();
  }

  async function showOutcome({ id, joint, ok, visit: ofVisit, subject: ofSubject }) {
    if (!ok || ofVisit !== name || ofSubject !== course.subject.name) return;
    await load();
    open(joint, { scan: id });
  }

  await refresh();
  return {
    element: h("div.visit", side, stage),
    refresh,
    leave: () => panel.leave?.(),
    move(next) {
      if (next.subject !== subject || next.visit !== name) return false;
      parameters = next;
      draw();
      return true;
    },
    status(now) {
      status = now;
      panel.status?.(now);
    },
    scan(outcome) {
      if (outcome.subject === course.subject.name && outcome.visit === name && !outcome.ok) {
        if (panel.refuse) panel.refuse(outcome);
        else showMessage(`${outcome.joint} was refused. ${outcome.problems.join(" ")}`);
      }
      if (!document.querySelector("dialog")) showOutcome(outcome).catch((error) => showMessage(error.message));
    },
    async pedal() {
      if (!panel.pedal && isToday() && visit.next_joint) {
        parameters = { subject, visit: name, joint: visit.next_joint };
        history.pushState(null, "", place("visit", parameters));
        draw();
      }
      if (!panel.pedal) throw new Error("No joint is due in this visit.");
      await panel.pedal();
    },
  };
}
