// What to do next, most pressing first. Each rule gives a step, or nothing.

import { code, h, link } from "./dom.js";
import { counted, outcome, percent, tone } from "./words.js";

const step = (text, command) => h("li", {}, text, command && h("pre", {}, command));
const named = (families) => families.slice(0, 3).map(({ name, family }, at) =>
  [at > 0 && ", ", link(name, { view: "library", family })]).concat(families.length > 3 && ` and ${families.length - 3} more`);

const FEWEST_OUTCOMES = 10, FAR_BELOW = 0.2;

/** Where a prior's whole live interval lies far below what was expected of it, both figures. */
function shortfall({ prior, recent, falling, harmful }, evaluation) {
  if (!prior || falling || harmful || recent.outcomes < FEWEST_OUTCOMES) return false;
  const expected = [[prior.scored_runs && prior.success_rate, "in its past runs"], [evaluation?.after.success, "for all tasks in the evaluation"]];
  const missed = expected.find(([share]) => share - recent.ci[1] >= FAR_BELOW);
  return missed && h("small", {}, named([prior]), `: ${percent(recent.score)} [${recent.ci.map(percent).join(", ")}] of `,
    `${counted(recent.outcomes, "live outcome")}, against ${percent(missed[0])} ${missed[1]}.`);
}

const RULES = [
  ({ families, draft, ready }) => !families.length && !draft && !ready.trial && [
    step(["With tasks, an agent and a checker, learn from them. ", code("glow init"), " writes an example to start from."],
      "glow learn TASKS --agent A --verify V"),
    step("Or start from logs that you already have.", "glow ingest PATH\nglow consolidate\nglow commit --unverified"),
  ],

  ({ evaluation, versions, ready }) => {
    const parent = versions.find((each) => each.version_hash === ready.version_hash)?.parent;
    const back = versions.find((each) => each.version_hash === parent);
    return tone(evaluation?.ci) === "loss" && back &&
      step("The agent does better with no skills. Go back to the version before.", `glow rollback ${back.version}`);
  },

  ({ use }) => {
    const failing = use?.families.filter((each) => each.falling || each.harmful) ?? [];
    return failing.length > 0 && step(["Live success has fallen or is low with ", named(failing), ". Hone what fails."], "glow hone TASKS --agent A");
  },

  ({ outcomes, evaluation }) => {
    const found = outcomes.map((each) => shortfall(each, evaluation)).filter(Boolean);
    return found.length > 0 && step([found.length > 1 ? "Some priors" : "A prior", " may be failing on live traffic. ",
      "Live tasks may also be harder, or be judged differently, so read some failed runs before you hone.",
      found.slice(0, 3), found.length > 3 && link("See every prior's success", { view: "use" })], "glow hone TASKS --agent A");
  },

  ({ draft, ready, decisions: [last] }) => {
    if (!draft?.diff || ready.trial) return false;
    const review = link("Compare it with the live version", { view: "compare", new: "draft" });
    const refusal = ["rejected", "undecided"].includes(last?.verdict) && h("small", {}, `The last verdict, on this draft or an earlier one, was "${last.verdict}". `,
      last.reason, last.more_tasks > 0 && ` It needed about ${counted(last.more_tasks, "more gate task")}.`);
    return step(["A draft is waiting. ", review, ", then judge it on tasks, or on live traffic with ", code("glow trial start"), ".", refusal],
      "glow gate TASKS --agent A");
  },

  ({ families, evaluation }) => families.length > 0 && !evaluation &&
    step(["This server has no evaluation of the live version: one stays in the workspace that ran it. ",
      "If none was made, measure it against no skills, on tasks that it has not seen."], "glow eval HOLDOUT --agent A"),

  ({ evaluation }) => evaluation && outcome(evaluation) === "unclear" &&
    step("The interval includes zero. More hold-out tasks would narrow it.", "glow eval HOLDOUT --agent A"),

  ({ evaluation }) => evaluation?.broken > 0 &&
    step(link(`Read the ${counted(evaluation.broken, "task")} that it broke.`, { view: "tasks", result: evaluation.id })),

  ({ use }) => use?.unmatched[0]?.size > 1 && step([
    `${percent(use.fallback_rate)} of recalls got no family's prior. `, link("See what is asked in vain", { view: "use" }),
    ", ingest runs of such tasks, and draft priors for them."], "glow health --propose"),

  ({ use }) => {
    const spare = use?.families.filter((each) => !each.pinned && (each.stale || each.redundant_with)) ?? [];
    return spare.length > 0 && step(["Retire what is stale or redundant: ", named(spare), "."], "glow health --propose");
  },

  ({ use, families }) => families.length > 0 && use?.recalls === 0 &&
    step(["No agent has asked this server yet. ", link("Connect one", { view: "use" }), "."]),

  ({ use }) => use?.recalls > 0 && !use.feedback &&
    step(["No recall has had feedback, so live success is unknown. Send each outcome to ", code("POST /v1/feedback"), "."]),
];

export function advice(facts) {
  const steps = RULES.flatMap((rule) => rule(facts)).filter(Boolean);
  return [h("h2", {}, "What to do next"), steps.length ? h("ol", {}, steps) : h("p", {}, "Nothing that this page can see needs attention.")];
}
