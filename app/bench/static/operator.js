// Who is at the bench. Kept for this tab only, so that tomorrow's scans are not signed with it.

import { ask, field } from "./dom.js";

const input = document.getElementById("operator");
input.value = sessionStorage.getItem("operator") ?? "";
input.addEventListener("input", remember);

function remember() {
  sessionStorage.setItem("operator", input.value);
}

/** Asks for the name if none has been typed. */
export async function operator() {
  if (!input.value.trim()) {
    input.value = await ask({
      title: "Who is at the bench?",
      fields: field("Your name or initials, for the record", { name: "name", required: true, maxlength: 64, pattern: ".*\\S.*" }),
      confirm: "Go on",
      submit: ({ name }) => name,
    }) ?? "";
    remember();
  }
  if (!input.value.trim()) throw new Error("Nothing was done: the record needs the operator’s name.");
  return input.value;
}
