// How figures are written for people.

export const number = (count) => count.toLocaleString("en");
export const amount = (size) => size.toLocaleString("en", size < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
/** A tie goes to the even digit, as in Python, so that the commands and this page show one figure. */
export function fixed(value, digits) {
  const isTie = Math.abs(value * 2 ** (digits + 1)) % 2 === 1, unit = 10 ** digits;
  return (isTie ? 2 * Math.round(value * unit / 2) / unit : value).toFixed(digits);
}
export const percent = (share) => (share === null ? "–" : `${fixed(100 * share, 0)}%`);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const moment = (time) =>
  time && new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

const signed = (share) => `${share < 0 ? "" : "+"}${fixed(100 * share, 1)}`;
export const points = ({ lift, ci }) => signed(lift) + (ci ? ` [${ci.map(signed).join(", ")}]` : "");
export const tone = (ci) => (ci?.[0] > 0 ? "gain" : ci?.[1] < 0 ? "loss" : "unclear");
/** A saving of steps or tokens is a gain too, where success is shown to be kept. */
export const outcome = ({ ci, saving }) =>
  tone(ci) === "unclear" && saving?.non_inferior && tone(saving.ci) === "gain" ? "gain" : tone(ci);
export const saved = (saving) => typeof saving?.share === "number" &&
  `${capital(saving.by)} saved, in percent: ${points({ lift: saving.share, ci: saving.ci })}.`;

export function passed({ success_rate: rate, scored_runs: runs, nearby_failures, model_judged }) {
  if (rate === null) return "unknown";
  const ends = new Set([rate, Math.round(rate * runs) / (runs - nearby_failures)].map(percent));
  const figure = runs ? `${[...ends].join(" to ")} of ${counted(runs, "run")}` : `at most ${percent(rate)}`;
  return `${figure}${model_judged ? " (model-judged)" : ""}`;
}

// Where and when a prior is served. Empty where that is for like requests, anywhere.
export const scope = ({ project, standing, error }) =>
  [project, standing && "with every request", error && `after the error "${error}"`].filter(Boolean).join(" · ");

export const projectsOf = (families) => [...new Set(families.map((each) => each.project).filter(Boolean))].sort();

export const versionOption = ({ version, version_hash, verified, served }) =>
  [version_hash, `Version ${version}, ${!version ? "empty" : verified ? "verified" : "unverified"}${served ? ", served" : ""}`];

/** The version that an address names, by its number or the start of its hash. */
export const versionNamed = (versions, name) => versions.find(({ version, version_hash }) =>
  String(version) === name || (name?.length >= 6 && version_hash.startsWith(name)));

/** Round ticks that span these values and zero, and where a value lies from the first tick (0) to the last (1). */
export function axis(values) {
  const low = Math.min(0, ...values), high = Math.max(0, ...values) || Number(!low);
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((times) => high - low <= 5.001 * power * times);
  const first = Math.floor(low / step + 1e-9), steps = Math.ceil(high / step - 1e-9) - first;
  return {
    ticks: Array.from({ length: steps + 1 }, (_, at) => Number(((first + at) * step).toPrecision(6))),
    share: (value) => (value / step - first) / steps,
  };
}
