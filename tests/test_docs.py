import re

import pytest

from bodqn_tuner.agents.settings import DqnSettings
from bodqn_tuner.cli import main
from bodqn_tuner.config import TrainConfig, TuneConfig
from bodqn_tuner.sim.settings import EnvironmentSettings, RewardSettings
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()


def anchors(page):
    return [
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall("#+ (.*)", page.read_text())
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        assert (target := page.parent / name if name else page).exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("command", ["tune", "train", "compare", "evaluate", "report", "replay"])
def test_the_reference_has_every_option(capsys, command):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - set(re.findall(r"--[a-z-]+", REFERENCE)) == {
        "--help"
    }


def test_the_reference_has_every_setting():
    models = (TuneConfig, TrainConfig, DqnSettings, EnvironmentSettings, RewardSettings)
    names = {name for model in models for name, field in model.model_fields.items() if not field.exclude}
    assert names - set(re.findall(r"[`.](\w+)(?=[`.])", REFERENCE)) == {
        "name"
    }  # which is on the page of other learners
