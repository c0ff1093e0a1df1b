import re
import runpy
from pathlib import Path

import pytest

from facetry.addon.catalogue import TOOLS

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").glob("*.md"))


def test_every_tool_has_a_current_table_of_settings():
    refreshed = runpy.run_path(str(ROOT / "scripts/settings_tables.py"))["refreshed"]
    texts = [page.read_text(encoding="utf-8") for page in PAGES]
    assert texts == [refreshed(page) for page in PAGES], "run `make docs`"
    assert all(
        f"<!-- settings: {tool.name} -->" in "".join(texts) for tool in TOOLS if tool.settings.describe()
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_scripts_run_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for script in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(script, names)
    assert all((page.parent / link).exists() for link in re.findall(r"\]\(([^)#:]+)[)#]", text))
