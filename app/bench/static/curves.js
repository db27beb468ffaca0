// Curves across the frame, drawn in a unit square that is stretched to fit.

import { points, svg } from "./dom.js";

export function unitSquare(selector, label, ...children) {
  return svg(`svg${selector}`, { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": label }, children);
}

export function curvePoints(curve) {
  return points(curve.map((height, index) => [(index + 0.5) / curve.length, 1 - 0.96 * height]));
}
