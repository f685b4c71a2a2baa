from pathlib import Path

from gencore.codegen import environment
from tools.sanitize import PROBLEMS

TEMPLATES = Path(__file__).parents[2] / "templates"


def test_the_sanitizers_problems_use_every_template():
    jinja = environment._environment()
    jinja.cache.clear()
    environment.render.cache_clear()
    for problem in PROBLEMS.values():
        assert all(launch.source for launch in problem(arch="sm_90a").launches)
    used = {template.name for template in jinja.cache.values()}
    assert {str(path.relative_to(TEMPLATES)) for path in TEMPLATES.glob("*/*.cu*")} - used == set()
