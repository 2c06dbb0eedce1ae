// How each prior fares, and what agents asked for in vain.

import { api, hasToken } from "./api.js";
import { $, bar, code, fill, h, link, row, table } from "./dom.js";
import { moment, number, percent } from "./words.js";

const findings = ({ falling, harmful, stale, redundant_with }) => [
  falling && ["Needs honing", `fell from ${percent(falling.older)} to ${percent(falling.recent)} in its last ${falling.outcomes} outcomes.`],
  harmful && ["May be harmful", "does clearly worse than the recalls that got no family's prior, which had other instructions."],
  stale && ["Stale", "was in use, and a month of traffic has since passed it by."],
  redundant_with && ["Redundant", `has the same procedure as ${redundant_with}.`],
].filter(Boolean);

export const usage = (at, { turn }) => fill($("usage"), turn, async () => health(await api("v1/usage")));

const invitation = () => [
  h("p", {}, "No agent has asked this server yet. This is all that it takes", hasToken() && [", with the read token in ", code("TOKEN")], ":"),
  h("pre", {}, `curl '${new URL("v1/recall", location.href)}'`, hasToken() && ' -H "Authorization: Bearer $TOKEN"', ` -d '{"instruction": "..."}'`),
];

function named({ family, name, former }, archived) {
  const note = h("small", {}, archived.includes(name) ? "archived" : "not served now");
  if (former) return [link(former.name, { view: "library", version: former.version_hash, family }), note];
  if (!family) return "No family's prior";
  return name && !archived.includes(name) ? link(name, { view: "library", family }) : [name ?? "A family of a trial's draft or a removed version", note];
}

function health(use) {
  const archived = use.archived.length > 0 &&
    h("p", {}, h("b", {}, "Archived: "), use.archived.join(", "), ". ", code("glow restore NAME"), " brings one back.");
  const notes = use.families.flatMap((each) => findings(each).map(([label, text]) =>
    h("p", {}, h("b", {}, `${label}: `), named(each, use.archived), ` ${text}`)));
  if (!use.recalls && !use.feedback) return [notes, invitation(), archived];
  const figure = (value, what) => h("div", {}, h("b", {}, value), h("small", {}, what));
  const served = ({ recalls, feedback, inferred, recent, ...prior }) => row([
    named(prior, use.archived), number(recalls), bar(recalls / (use.recalls || 1), prior.family ? "gain" : "unclear"),
    [number(feedback), inferred > 0 && h("small", {}, `${number(inferred)} inferred`)],
    recent ? [percent(recent.score), h("small", {}, recent.ci.map(percent).join(" to "))] : "–",
  ]);
  const missed = ({ instruction, others, size, time }) => row([
    [link(instruction, { view: "try", instruction }), [...others, moment(time)].map((text) => h("small", {}, text))],
    number(size),
  ]);
  return [
    notes,
    h("div", { class: "figures" },
      figure(number(use.recalls), "recalls"),
      figure(percent(use.fallback_rate), "got no family's prior"),
      figure(number(use.feedback), "with feedback")),
    h("h3", {}, "What was served"),
    h("p", {}, '"Recent success" is the mean of the latest 100 outcomes that agents reported with a prior, with its 95% interval. ',
      "It does not show whether a prior helps, since one prior's tasks may be harder than another's."),
    table(["Prior", "Recalls", "", "Feedback", "Recent success"], use.families, served, 12),
    h("h3", {}, "What matched nothing"),
    use.unmatched.length ? table(["Instructions like", "Recalls"], use.unmatched, missed, 8) : h("p", {}, "No logged instruction went unmatched."),
    archived,
  ];
}
