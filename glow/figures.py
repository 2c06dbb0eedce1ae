"""How a score and a lift are written for people."""


def percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.0%}"


def points(lift: float | None, ci: tuple[float, float] | None) -> str:
    if lift is None or ci is None:
        return ""
    return f"{lift * 100:+.1f} [{ci[0] * 100:+.1f}, {ci[1] * 100:+.1f}]"
