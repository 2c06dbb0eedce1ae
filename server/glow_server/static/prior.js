// One prior, its members, and what each version did to it.

import { api } from "./api.js";
import { diffLines } from "./compare.js";
import { button, fill, h, link } from "./dom.js";
import { counted, fixed, passed, scope } from "./words.js";

const MEMBERS = 100;
const path = (family) => `v1/priors/${encodeURIComponent(family)}`;

export async function prior(family, version) {
  const found = await api(path(family), { version });
  const { name, when, text, writer, members, cohesion, project } = found;
  const facts = [
    scope(found),
    writer && `Writer: ${writer}`,
    family !== "base" && `past runs passed: ${passed(found)}`,
    cohesion !== null && `cohesion ${fixed(cohesion, 2)}`,
  ];
  const member = ({ instruction }) => h("li", {}, link(instruction, { view: "try", version, project, instruction }));
  return [
    h("h3", {}, name),
    h("p", {}, when, h("small", {}, facts.filter(Boolean).join(" · "))),
    text ? h("pre", {}, text) : h("p", {}, "It has no text."),
    members.length > 0 && h("details", {},
      h("summary", {}, counted(members.length, "task"), members.length > MEMBERS && `, the first ${MEMBERS} shown`),
      h("ul", {}, members.slice(0, MEMBERS).map(member))),
  ];
}

export async function diffs(family, version) {
  return [h("h3", {}, "Changes"), await changes(family, version)];
}

async function changes(family, version) {
  const found = await api(`${path(family)}/diffs`, { version });
  const rest = h("div", {});
  if (found.older) rest.append(button("Look further back", () => fill(rest, found.older, () => changes(family, found.older))));
  const none = h("p", {}, found.older ? "None in these versions." : "Unchanged since version 0.");
  return [found.changes.length ? found.changes.map(change) : none, rest];
}

const change = ({ version, change, diff }, place) =>
  h("details", { open: !place }, h("summary", {}, `Version ${version} ${change} it`), diffLines(diff.split("\n").slice(2)));
