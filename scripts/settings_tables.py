"""The manual's tables of settings, which are derived from the settings themselves."""

import re
from pathlib import Path

from facetry.addon.catalogue import COMMANDS
from facetry.core.settings import Setting

DOCS = Path(__file__).resolve().parents[1] / "docs"
_TABLE = re.compile(r"(<!-- settings: (\w+) -->\n)(?:\|.*\n)*")


def _row(described: Setting) -> str:
    default = described.default
    shown = described.show(default) if isinstance(default, float) else default
    if isinstance(default, tuple):
        shown = (
            f"all {default[0]:g}" if len(set(default)) == 1 else ", ".join(f"{part:g}" for part in default)
        )
    effect = described.help + "".join(f". `{word}`: {text}" for word, text in described.choices.items())
    for name, values in described.when.items():
        effect += f". Only where `{name}` is {' or '.join(f'`{value}`' for value in values)}"
    takes = "a word" if described.choices else described.allowed
    cells = described.label, f"`{described.name}`", str(shown) or "none", takes, effect
    return f"| {' | '.join(cells)} |\n"


def _table(match: re.Match[str]) -> str:
    tool = next(tool for tool in COMMANDS if tool.name == match[2])
    head = "| Setting | In scripts | Default | Takes | Effect |\n| --- | --- | --- | --- | --- |\n"
    return match[1] + head + "".join(map(_row, tool.settings.describe()))


def refreshed(page: Path) -> str:
    """The page, with the table under each `<!-- settings: TOOL -->` made afresh."""
    return _TABLE.sub(_table, page.read_text(encoding="utf-8"))
