// The rheumatologist's view. It asks the station for nothing that the scanner measured.

import { get, send } from "./api.js";
import { action, field, fill, h, showMessage } from "./dom.js";
import { jointInWords } from "./wording.js";

const GRADES = ["none", "mild", "moderate", "severe"];

export async function gradingView() {
  const grader = field("Grader", {
    name: "grader", maxlength: 64, autofocus: true, value: sessionStorage.getItem("grader"),
    oninput: ({ target }) => sessionStorage.setItem("grader", target.value),
  });
  const list = h("div");

  // Not refreshed by itself: a visit must not vanish from under the hand that graded it.
  async function load(subject) {
    const visits = await get("grades", { subject });
    fill(list, visits.length ? visits.map(visitCard) : h("p.muted", "No scanned joint is waiting for a grade."));
  }

  function visitCard({ subject, visit, date, grades }) {
    return h("section.graded", h("h2", subject, h("span.muted", visit === date ? date : `${visit} · ${date}`)),
      Object.entries(grades).map(([joint, grade]) => jointRow({ subject, visit, joint }, grade)));
  }

  function jointRow(where, stored) {
    const choices = GRADES.map((word, grade) => h("button", {
      type: "button", "aria-pressed": String(grade === stored), onclick: () => give(grade).catch((error) => showMessage(error.message)),
    }, h("strong", grade), ` ${word}`));

    async function give(grade) {
      const name = grader.querySelector("input");
      if (!name.value.trim()) {
        name.focus();
        throw new Error("Type the grader’s name first: it is recorded with each grade.");
      }
      showMessage();
      await send("grades", { ...where, grade, by: name.value });
      choices.forEach((choice, each) => (choice.ariaPressed = String(each === grade)));
    }

    return h("div.grade", { role: "group", "aria-label": `${where.subject} ${where.visit} ${where.joint}` },
      h("span", h("strong", where.joint), h("span.muted", jointInWords(where.joint))), h("div.choices", choices));
  }

  await load();
  const onsubmit = action(({ target }) => load(target.elements.subject.value.trim() || null));
  return {
    element: h("section.card.narrow", h("h1", "Grading"),
      h("p.muted", "Grade each joint by your own examination. The scanner’s results are not shown here."),
      h("form.inline", { onsubmit }, grader, field("One subject’s visits", { name: "subject", maxlength: 64 }), h("button", "Show")),
      list),
  };
}
