// What is served for an instruction, and why, step by step.

import { address, go } from "./address.js";
import { api } from "./api.js";
import { $, bar, code, fill, h, link, offer, row, table } from "./dom.js";
import { fixed, percent, projectsOf } from "./words.js";

export function recall(at, server, was) {
  // What someone is typing outlasts a refresh.
  for (const field of ["instruction", "input"]) {
    if (was?.view !== at.view || was[field] !== at[field]) $(field).value = at[field] ?? "";
  }
  $("with-input").open ||= Boolean(at.input);
  fill($("answer"), [server.turn, at], async () => {
    const names = projectsOf([...await server.familiesOf(server.version), { project: at.project }]);
    offer($("project"), [["", "No project"], ...names.map((name) => [name, name])], at.project ?? "");
    $("project").hidden = !names.length;
    return at.instruction && answers(at, server);
  });
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

async function answers(at, { version, ready }) {
  const steps = parsed(at.steps ?? "[]"), body = { instruction: at.instruction, input: parsed(at.input), project: at.project, steps, count: false };
  const ask = (version) => api("v1/recall", {}, { body: { ...body, version } });
  const isOnTrial = ready.trial && version === ready.version_hash;
  const [own, drafted, trial] = await Promise.all([ask(version), isOnTrial && ask(ready.trial), isOnTrial && api("v1/trial").catch(() => null)]);
  const toFamily = (name, family) => link(name, { view: "library", version: at.version, family });
  const differs = drafted && (drafted.context !== own.context || drafted.next !== own.next);
  const share = (of) => (trial?.running ? `${percent(of(trial.share))} of episodes get` : "Some episodes get");
  return [
    drafted && !differs && h("p", {}, "The live trial's draft serves the same for this request."),
    differs && h("h2", {}, `${share((drafts) => 1 - drafts)} version ${own.version}`),
    answer(own, `version ${own.version}`, steps, toFamily),
    differs && [h("h2", {}, `${share((drafts) => drafts)} the draft on trial`),
      answer(drafted, "the draft", steps, (name) => link(name, { view: "compare", new: ready.trial }))],
    (steps.length > 0 || [own, drafted].some((each) => each?.followed || each?.has_fixes)) && run(at, steps, own.next),
  ];
}

function answer(found, source, steps, toFamily) {
  const candidate = ({ family, name, score, confidence }) =>
    row([toFamily(name, family), fixed(score, 2), fixed(confidence, 2), bar(confidence, family === found.family ? "gain" : "unclear")]);
  const fallback = found.standing ? "Served only what comes with every request" : found.context ? "Served the base prior alone" : "Served no prior";
  const verdict = h("b", {}, found.family ? ["Served ", toFamily(found.name, found.family)] : fallback);
  const values = Object.entries(found.values), when = steps.length ? `after step ${steps.length}` : "before its first step";
  return h("div", { class: "halves" },
    h("div", {},
      h("p", { class: `lead ${found.family ? "gain" : "unclear"}` }, verdict, h("small", {}, found.reason)),
      values.length > 0 && [h("h3", {}, "Values found in the request"),
        h("dl", { class: "values" }, values.map(([slot, value]) => [h("dt", {}, code(`<${slot}>`)), h("dd", {}, value)]))],
      found.candidates.length > 0 && [h("h3", {}, "Candidates"), table(["Family", "Score", "Confidence", ""], found.candidates, candidate)]),
    h("div", {}, h("h3", {}, `What the agent sees, from ${source}`), found.context ? h("pre", { class: "context" }, found.context) : h("p", {}, "Nothing."),
      (found.next || steps.length > 0) &&
        [h("h3", {}, `What it is told ${when}`), found.next ? h("pre", { class: "next" }, found.next) : h("p", {}, "Nothing.")],
      found.family && !found.followed && h("p", {}, "This prior is not followed step by step, so it gives no next step. ",
        "Screening turns following on only where it helps the agent, and never for an imported skill.")));
}

/** The steps so far, and a form for one more. */
function run(at, steps, next) {
  const after = (taken) => ({ ...at, steps: taken.length && JSON.stringify(taken) });
  const action = h("input", { id: "action", required: "", value: next?.match(/^Next: (.*)/m)?.[1] ?? "" });
  const observation = h("input", { id: "observation" });
  const onsubmit = (event) => {
    event.preventDefault();
    go(after([...steps, { action: action.value, observation: observation.value }]));
  };
  return h("form", { class: "narrow", onsubmit },
    h("h3", {}, "Play the agent's part"),
    steps.length > 0 && [
      h("ol", {}, steps.map((each) => h("li", {}, code(each.action), h("small", {}, each.observation)))),
      h("p", {}, link("Take back the last step", after(steps.slice(0, -1))))],
    h("label", {}, h("small", {}, "Action"), action), h("label", {}, h("small", {}, "Observation"), observation),
    h("p", {}, h("button", {}, "Take this step")));
}

const asked = () => ({ ...address(), instruction: $("instruction").value, input: $("input").value, project: $("project").value, steps: "" });

$("ask").onsubmit = (event) => {
  event.preventDefault();
  go(asked());
};
$("project").onchange = () => go(asked());
$("instruction").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("ask").requestSubmit();
};
