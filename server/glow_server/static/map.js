// The families as dots. The list beside the map offers the same choices to the keyboard.

import { counted, svg } from "./dom.js";

const WIDTH = 600, HEIGHT = 380, MARGIN = 36, LABELS = 14, LETTER = 6.4;

export function map(families, places, go) {
  const at = new Map(places.map((place) => [place.family, place]));
  const largest = Math.max(1, families[0].tasks);
  const widest = Math.max(2.5, Math.min(14, 160 / Math.sqrt(families.length)));
  const dots = families.map((family) => ({
    ...family,
    x: MARGIN + at.get(family.family).x * (WIDTH - 2 * MARGIN),
    y: MARGIN + at.get(family.family).y * (HEIGHT - 2 * MARGIN),
    r: widest * Math.max(0.25, Math.sqrt(family.tasks / largest)),
  }));
  const circle = ({ family, name, tasks, x, y, r }) =>
    svg("circle", { cx: x, cy: y, r, "data-family": family, onclick: () => go.family(family) },
      svg("title", {}, `${name}, ${counted(tasks, "task")}`));
  const about = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "A map of the families" };
  return svg("svg", about, dots.map(circle), labels(dots));
}

/** For the largest families, wherever there is room. */
function labels(dots) {
  const taken = [];
  for (const dot of dots.slice(0, 3 * LABELS)) {
    const half = (dot.name.length * LETTER) / 2 + 4;
    const x = Math.min(Math.max(dot.x, half), WIDTH - half);
    const free = (y) => taken.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > 15);
    const y = [dot.y - dot.r - 5, dot.y + dot.r + 13].find(free);
    if (y && taken.length < LABELS) taken.push({ x, y, half, name: dot.name });
  }
  return taken.map(({ x, y, name }) => svg("text", { x, y }, name));
}
