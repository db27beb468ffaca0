// Both hands from the back, with a button on each joint.

import { h, points, svg } from "./dom.js";
import { jointInWords } from "./wording.js";

// The right hand; the left is its mirror image. Each finger runs from the palm to the tip.
const FINGERS = {
  1: { base: [88, 218], MCP: [50, 190], PIP: [28, 157], tip: [17, 136] },
  2: { MCP: [73, 134], PIP: [67, 86], DIP: [63, 49], tip: [61, 28] },
  3: { MCP: [108, 127], PIP: [108, 76], DIP: [108, 38], tip: [108, 16] },
  4: { MCP: [142, 133], PIP: [147, 85], DIP: [150, 48], tip: [152, 28] },
  5: { MCP: [173, 150], PIP: [182, 112], DIP: [187, 78], tip: [189, 62] },
};
const PALM = [[73, 134], [108, 127], [142, 133], [173, 150], [160, 205], [146, 236], [96, 236], [76, 200]];

/** `stateOf(joint)` is "done", "next", "due" or null. With `offerAll`, any joint can be picked. */
export function hands({ stateOf, selected, offerAll, onpick }) {
  const hand = (side) => {
    const at = ([x, y]) => [side === "R" ? 220 + x : 206 - x, y];
    const fingers = Object.entries(FINGERS);
    const joints = fingers.flatMap(([digit, finger]) =>
      ["MCP", "PIP", "DIP"].filter((kind) => finger[kind]).map((kind) => [`${side}-${kind}${digit}`, at(finger[kind])]));
    const [x, y] = at([122, 204]);
    return [
      svg("polygon.skin", { points: points(PALM.map(at)) }),
      fingers.map(([, finger]) => svg("polyline.skin", { points: points(Object.values(finger).map(at)) })),
      svg("text", { x, y }, side === "R" ? "Right" : "Left"),
      joints.map(marker),
    ];
  };

  function marker([joint, [x, y]]) {
    const state = stateOf(joint);
    if (!state && !offerAll) return svg("circle.unused", { cx: x, cy: y, r: 2.5 });
    const onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      onpick(joint);
    };
    return svg("g.joint", {
      transform: `translate(${x} ${y})`, role: "button", tabindex: 0, "data-key": joint, "data-state": state,
      "aria-label": `${joint}, ${state ?? "not in this visit"}`, "aria-current": joint === selected && "true",
      onclick: () => onpick(joint), onkeydown,
    }, svg("title", `${joint}: ${jointInWords(joint)}`), svg("circle.halo", { r: 17 }), dot(state));
  }

  return svg("svg.hands", { viewBox: "0 0 426 254", role: "group", "aria-label": "Joints" }, hand("L"), hand("R"));
}

export function legend() {
  return h("p.legend", ["done", "next", "due"].map((state) => h("span",
    svg("svg", { viewBox: "-14 -14 28 28" }, svg("g", { "data-state": state }, dot(state))), state)));
}

function dot(state) {
  return [
    svg("circle.dot", { r: 12 }),
    state === "done" && svg("polyline.mark", { points: "-5,0 -1.5,4 5.5,-4" }),
    state === "next" && svg("polyline.mark", { points: "-2,-5 3,0 -2,5" }),
  ];
}
