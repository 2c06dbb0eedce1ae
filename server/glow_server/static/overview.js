// Whether the library helps, and what to do next.

import { advice } from "./advice.js";
import { api } from "./api.js";
import { $, code, fill, h, link, row, table } from "./dom.js";
import { toTasks } from "./tasks.js";
import { trend } from "./trend.js";
import { trial } from "./trial.js";
import { counted, moment, number, outcome, percent, points, projectsOf, saved } from "./words.js";

let known;

export function overview(at, server) {
  const { turn, ready } = server;
  if (known?.turn !== turn) known = { turn, facts: gather(server) };
  const { facts } = known;
  fill($("verdict"), turn, async () => verdict(await facts));
  trial(server);
  fill($("advice"), turn, async () => advice(await facts));
  fill($("trend"), [turn, at.cost], async () => trend(await facts, at.cost));
  fill($("projects"), turn, async () => projects(await server.familiesOf(ready.version_hash)));
}

/** What this reader may not see, or what is damaged, is left out, and `lacking` says why. */
async function gather({ ready, versions, familiesOf }) {
  const lacking = new Set();
  const ask = (path, otherwise) => api(path).catch((error) => (lacking.add(error.message), otherwise));
  const [families, decisions, results, use, draft] = await Promise.all([
    familiesOf(ready.version_hash), ask("v1/decisions", []), ask("v1/results", []), ask("v1/usage", null),
    api("v1/draft/diff").catch(() => null),
  ]);
  const ofLive = (each) => each.version_hash === ready.version_hash;
  return {
    ready, versions, families, decisions, results, use, draft, lacking,
    outcomes: outcomesOf(use, families),
    evaluation: results.find((each) => ofLive(each) && each.before.name === "no skills"),
    gate: decisions.find((each) => ofLive(each) && each.verdict === "accepted"),
  };
}

/** The recent outcomes of each live prior, and of recalls without one. A standing prior's are those over again. */
function outcomesOf(use, families) {
  const routed = new Map(families.filter((each) => !each.standing).map((each) => [each.family, each]));
  return (use?.families ?? []).filter(({ family, recent }) => recent && (!family || routed.has(family)))
    .map((each) => ({ ...each, prior: routed.get(each.family) }));
}

function verdict({ ready, families, results, evaluation, gate, use, outcomes, lacking }) {
  const name = `Version ${ready.version}`, lead = (kind, ...text) => h("p", { class: `lead large ${kind}` }, text);
  const figure = (value, what) => h("div", {}, h("b", {}, value), h("small", {}, what));
  const total = (of) => outcomes.reduce((sum, { recent }) => sum + of(recent) * recent.outcomes, 0), reported = total(() => 1);
  return [
    evaluation && evaluated(name, evaluation, lead),
    gate && gated(name, gate, results.find((each) => each.id === gate.question), lead),
    !evaluation && !gate && lead("unclear", families.length
      ? [h("b", {}, "Not known."), ` ${name} has passed no gate, and no evaluation of it is kept here.`]
      : [h("b", {}, "No families yet."), " No instruction gets a family's prior. This page follows each new version."]),
    [...lacking].map((text) => h("p", { class: "lead loss" }, text)),
    use?.recalls > 0 && h("div", { class: "figures" },
      figure(number(families.length), families.length === 1 ? "family" : "families"),
      figure(number(use.recalls), "recalls logged"),
      figure(percent(1 - use.fallback_rate), "got a family's prior"),
      reported > 0 && figure(percent(total(({ score }) => score) / reported), `live success, in ${counted(reported, "recent outcome")}`)),
  ];
}

function evaluated(name, result, lead) {
  const { before, after, tasks, saving, agent, model, time } = result;
  const answer = { gain: `${name} helps.`, loss: `${name} does harm.`, unclear: "Not clear yet." }[outcome(result)];
  return lead(outcome(result), h("b", {}, answer),
    ` With it the agent solved ${percent(after.success)} of ${counted(tasks, "hold-out task")}, and ${percent(before.success)}`,
    ` with no skills: a lift of ${points(result)} points, with its 95% interval. `, saved(saving), " ", toTasks(result),
    h("small", {}, "Evaluated with ", code(agent), model && ` and ${model}`, `, ${moment(time)}.`));
}

function gated(name, gate, result, lead) {
  return lead(outcome(gate), h("b", {}, `${name} passed ${gate.rule === "trial" ? "a live trial" : "the gate"}.`),
    gate.lift !== null && ` Its lift over the version that it replaced was ${points(gate)} points. `,
    saved(gate.saving), " ", result && toTasks(result), h("small", {}, moment(gate.time)));
}

function projects(families) {
  const entry = (project) => {
    const own = families.filter((each) => each.project === project);
    const standing = own.filter((each) => each.standing).length, fixes = own.filter((each) => each.error && !each.standing).length;
    return row([link(project, { view: "library", project }), ...[own.length - standing - fixes, standing, fixes].map(number)]);
  };
  const names = projectsOf(families);
  return names.length > 0 &&
    [h("h2", {}, "Projects"), table(["Project", "For like requests", "With every request", "After an error"], names, entry, 10)];
}
