"""The manual's Python runs. The blocks of a page run in order, and share their names."""

import re
from pathlib import Path

import pytest

from gencore.api.dispatch import Dispatcher

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Each block, after enough empty lines that a traceback names the page's own line."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(r"(?ms)^```python\n(.*?)^```$", text)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.stem)
def test_the_code_of_a_page_runs(device, page, monkeypatch, tmp_path):
    monkeypatch.setenv("GENCORE_DEVICE", device)
    monkeypatch.setenv("GENCORE_TUNING_DIR", str(tmp_path))
    names = {"__name__": page.stem}
    for block in blocks(page):
        if "import torch" in block:
            pytest.importorskip("torch")
        code = block.replace('"cuda"', '"cpu"') if device == "emulator" else block
        exec(compile(code, page, "exec"), names)
    Dispatcher.forget()  # Calls must not keep what a page has tuned.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_of_a_page_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+\.\w+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
