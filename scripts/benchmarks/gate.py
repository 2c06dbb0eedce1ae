"""The gate's error rates, power and cost, on simulated tasks. No agent runs.

Each simulation draws 32 pass rates uniform on 0..1, and shifts them in log-odds for the draft.
"""

import argparse

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from glow.config import GateSettings
from glow.gate.rules import Sequential, tolerance
from glow.gate.statistics import interval

TASKS = 32
GAINS = (-0.40, -0.10, 0.0, 0.17, 0.40)


def shift_for(gain: float) -> float:
    rates = np.linspace(0, 1, 20_001)[1:-1]
    return brentq(lambda shift: (expit(logit(rates) + shift) - rates).mean() - gain, -10, 10)


def simulate(gain: float, count: int, draw: np.random.Generator) -> np.ndarray:
    settings, shift = GateSettings(), shift_for(gain)
    rule, results = Sequential(settings.alpha, settings.trials), []
    for _ in range(count):
        rates = draw.uniform(size=TASKS)
        live, draft = (draw.random((rule.trials, TASKS)) < chance for chance in (rates, expit(logit(rates) + shift)))
        looks: list[np.ndarray] = []
        while not (looks and (ruling := rule.judge(looks))):
            looks.append((1.0 * draft - live)[: len(looks) + 1].mean(axis=0))
        low, high = interval(looks[-1])
        paper = tolerance(draft[0].mean(), live[0].mean()).verdict == "accepted"
        accepted, any_gain = ruling.verdict == "accepted", draft[0].sum() > live[0].sum()
        results.append([accepted, paper, any_gain, len(looks) / rule.trials, low <= gain <= high])
    return np.mean(results, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=20_000)
    count, draw = parser.parse_args().simulations, np.random.default_rng(0)
    print("| True gain | GLoW accepts | The paper's rule | Any gain | Runs, of the fixed design | Interval covers |")
    print("|---|---|---|---|---|---|")
    for gain in GAINS:
        print(f"| {gain * 100:+.0f} points |", *(f"{share:.2%} |" for share in simulate(gain, count, draw)), flush=True)


if __name__ == "__main__":
    main()
