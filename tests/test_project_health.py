"""Health, for priors that belong to a project."""

import asyncio

from serving import ASKS_NOTHING, HEAT, commit
from test_project_recall import DEPOT, RULES, SHOP, SHOP_FIX, release

from glow import Workspace
from glow.parts import Parts
from glow.store.traffic_rows import RecallRow

DAY = 24 * 3600


def test_standing_priors_are_counted_and_a_request_that_gets_only_them_fell_back(tmp_path):
    commit(tmp_path, *RULES, SHOP_FIX)
    with Workspace(tmp_path).serving() as serving:
        asyncio.run(serving.recall([ASKS_NOTHING], project=SHOP))
        health = serving.health()
    assert {row.name: row.recalls for row in health.families} == {"no-fallbacks": 1, "a-tabs": 1, None: 1}
    assert health.fallback_rate == 1


def test_health_says_that_standing_priors_came_where_no_family_matched(glow):
    commit(".", *RULES)
    with Workspace().serving() as serving:
        asyncio.run(serving.recall([ASKS_NOTHING], project=SHOP))
    shown = glow("health").out
    assert "come with every request" in shown and "no family" not in shown
    commit(".", *RULES, HEAT)
    assert "100% matched no family. A project's standing priors came all the same." in glow("health").out


def test_nothing_is_archived_for_a_project_that_rests_or_merged_across_projects(tmp_path):
    twins = [release(SHOP, "shop-release", "pnpm"), release(DEPOT, "depot-release", "pnpm")]
    commit(tmp_path, HEAT, *twins, *RULES)
    served = " ".join(prior.family for prior in (twins[0], *RULES))
    early = [RecallRow(n, twins[0].family, "Release", f"a{n}", served) for n in range(20)]
    late = [RecallRow(40 * DAY + n, HEAT.family, "Heat", f"b{n}") for n in range(40)]
    Parts(tmp_path).traffic.add_recalls(early + late)
    assert not [row.name for row in Workspace(tmp_path).health().families if row.stale or row.redundant_with]
