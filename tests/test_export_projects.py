"""Export by project and by name, and where standing priors and fixes go."""

from pathlib import Path

import pytest
from scoped import COMMANDS, ERROR, FIX, GARDEN, GARDEN_RULE, RELEASE, RULE, SHOP, repository
from serving import HEAT, commit
from transcripts import claude, read, result, use

from glow import GlowError, Workspace
from glow.parts import Parts

PRIORS = COMMANDS, RULE, FIX, RELEASE, GARDEN_RULE, HEAT


@pytest.fixture
def shop(glow):
    commit(".", *PRIORS)
    return repository("shop", SHOP)


def skills(folder):
    return {path.parent.name for path in Path(folder).glob("*/SKILL.md")}


def everything(folder):
    return "".join(path.read_text() for path in Path(folder).rglob("*") if path.is_file())


def test_an_agent_gets_its_projects_skills_as_folders_and_the_rest_as_one_list(glow, shop):
    assert glow("export", shop, "--claude").code == 0
    assert skills(shop / ".claude/skills") == {"release", "heat"} and GARDEN_RULE.text not in everything(shop)
    listed = f"{COMMANDS.text}\n\nRules and fixes:\n- {RULE.text}\n- After the error `{ERROR}`: {FIX.text}\n"
    assert listed in (shop / "CLAUDE.md").read_text()
    garden = repository("garden", GARDEN)
    glow("export", garden, "--codex")
    assert skills(garden / ".agents/skills") == {"heat"} and GARDEN_RULE.text in (garden / "AGENTS.md").read_text()
    assert "pnpm" not in everything(garden)


def test_an_agents_folder_gets_no_other_projects_priors_when_it_is_named_in_full(glow, shop):
    glow("export", shop / ".claude/skills")
    assert "release" in skills(shop / ".claude/skills") and GARDEN_RULE.text not in everything(shop)


@pytest.mark.parametrize("claude_md", ["none", "import", "link"])
def test_claude_code_is_left_reading_agents_md_and_gets_the_list_once(glow, shop, claude_md):
    (shop / "AGENTS.md").write_text("Ours.\n")
    if claude_md == "import":
        (shop / "CLAUDE.md").write_text("@AGENTS.md\n")
    elif claude_md == "link":
        (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    for flags in (["--agents-md"], ["--claude"], ["--claude", "--codex"]):
        assert glow("export", shop, *flags, "--json").data["skipped"] == []
    text = (shop / "AGENTS.md").read_text()
    assert text.startswith("Ours.\n") and text.count(RULE.text) == text.count(RELEASE.text) == 1
    assert (shop / "CLAUDE.md").read_text() in (text, "@AGENTS.md\n")


def test_a_dropped_rule_leaves_the_list(glow, shop):
    glow("export", shop, "--codex")
    Workspace().review(drop=["no-fallbacks", "shop-commands", "missing-yaml"])
    glow("export", shop, "--codex", "--draft")
    assert not (shop / "AGENTS.md").read_text().strip()


@pytest.mark.parametrize("ours", ["", "Ours.\n", "Ours.\r\n"])
def test_a_block_with_no_prior_left_is_reported_as_removed_and_leaves_no_gap(glow, shop, ours):
    (path := shop / "AGENTS.md").write_bytes(ours.encode())
    glow("export", shop, "--agents-md")
    commit(".")
    result = glow("export", shop, "--agents-md")
    assert "2 removed" in result.out and "Removed the block" in result.err and path.read_bytes() == ours.encode()


@pytest.mark.parametrize("flags", [["--agents-md"], ["--claude"], ["--agents-md", "--draft"]])
def test_a_folder_that_is_no_workspace_touches_nothing(glow, shop, monkeypatch, flags):
    glow("export", shop, "--agents-md", "--claude")
    before = everything(shop), set(shop.rglob("*"))
    monkeypatch.chdir(shop)
    result = glow("export", *flags)
    assert str(shop) in result.err and "GLOW_HOME" in result.err
    assert (everything(shop), set(shop.rglob("*"))) == before


def test_what_was_exported_for_another_project_stays_even_once_its_priors_have_changed(glow, shop):
    other = repository("other", "example.com/acme/other")
    glow("export", other, "--agents-md", "--claude", "--project", SHOP)
    before = (other / "AGENTS.md").read_text()
    commit(".", COMMANDS.model_copy(update={"text": "Test: `make test`"}), RELEASE, HEAT)
    assert f"--project {SHOP}" in glow("export", other, "--agents-md", "--claude").err
    assert (other / "AGENTS.md").read_text() == before and "release" in skills(other / ".claude/skills")
    glow("export", other, "--agents-md", "--project", SHOP)
    assert "make test" in (other / "AGENTS.md").read_text()


def test_a_project_that_no_prior_belongs_to_is_named_with_those_that_there_are(glow, shop):
    said = " ".join(glow("export", "out", "--project", "shops").err.split())
    assert f"No prior belongs to `shops`. The library's projects: {GARDEN}, {SHOP}." in said
    assert "No prior belongs" not in glow("export", "out", "--project", shop).err


def test_a_restored_prior_of_a_project_points_to_the_review(glow, shop):
    glow("review", "--drop", RULE.name)
    assert "glow review --install" in glow("restore", RULE.name).out


def test_the_live_families_are_listed_while_a_draft_waits_and_names_stay_whole(glow):
    commit(".", RULE.model_copy(update={"name": (name := "a-long-name" * 5)}), HEAT)
    glow("review", "--drop", name)
    assert name not in glow("families").out and name in glow("families", "--live").out


def test_the_home_folder_gets_only_what_belongs_to_no_project(glow, shop, monkeypatch):
    monkeypatch.setenv("HOME", str(shop))
    commit(".", *PRIORS[:-2], HEAT, GARDEN_RULE.model_copy(update={"project": None}))
    glow("export", "~", "--claude")
    assert skills(shop / ".claude/skills") == {"heat"} and "pnpm" not in everything(shop)
    assert GARDEN_RULE.text in (shop / ".claude/CLAUDE.md").read_text()
    with pytest.raises(GlowError, match="in every project"):
        Workspace().export("~", claude=True, project=SHOP)


def test_priors_that_are_named_join_those_that_are_there(shop):
    workspace = Workspace()
    workspace.export(shop, codex=True, only=["release", "no-fallbacks"])
    assert skills(shop / ".agents/skills") == {"release"} and "pnpm" not in everything(shop)
    workspace.export(shop, codex=True, only=["heat", "missing-yaml"])
    assert skills(shop / ".agents/skills") == {"release", "heat"}
    assert all(prior.text in (shop / "AGENTS.md").read_text() for prior in (RULE, FIX))
    with pytest.raises(GlowError, match=f"belongs to {GARDEN}"):
        workspace.export(shop, codex=True, only="tabs")
    with pytest.raises(GlowError, match="no prior `nothing`"):
        workspace.export("out", only="nothing")


def test_a_folder_gets_the_whole_library_or_one_projects_part(shop):
    Workspace().export("part", project=GARDEN)
    assert skills("part") == {"tabs", "heat"}
    Workspace().review(drop="heat")
    Workspace().export("whole", draft=True)
    (copy := Workspace("copy")).import_skills("whole")

    def facts(priors):
        return {(p.name, p.text, p.project, p.standing, p.error, p.writer, tuple(p.members)) for p in priors}

    assert facts(copy.show("draft").priors) == facts(PRIORS[:-1])
    assert Parts("copy").draft().library.archived == {HEAT.family: ""}


def test_the_list_is_not_learned_again_from_an_agent_that_reads_it(glow, shop):
    glow("export", shop, "--codex")
    shown = f"Ours.\n{(shop / 'AGENTS.md').read_text()}"
    records = claude(1, "user", "Read the notes."), claude(2, "assistant", use("a", command="cat AGENTS.md"))
    (run,) = read(glow, *records, claude(3, "user", result("a", shown)))
    assert run["steps"][0]["observation"] == "Ours."


def test_recall_lists_the_projects_where_the_one_that_was_named_has_no_prior(glow, shop):
    assert "No prior belongs to `nowhere`. The library's projects: " in glow("recall", "Go", "--project", "nowhere").err
