"""The manual's commands and requests. Blocks marked `sh` on the pages below run against the trained shop."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from typer.main import get_command

from benchmarks.__main__ import RUNS
from pannier.cli import cli
from tests.support.processes import PANNIER

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*.md")]
RUN = ["README.md", "docs/api.md", "docs/training.md", "docs/synthetic.md", "docs/operating.md"]
RUN += ["docs/staying-current.md", "docs/storefront.md"]


def test_the_shell_blocks_run(site):
    address = site.serve().http.base_url.netloc.decode()
    env = site.env | {"PATH": f"{PANNIER.parent}:{site.env['PATH']}"}
    blocks = [
        block
        for page in RUN
        for block in re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    ]
    assert len(blocks) > 10
    for block in blocks:
        script = block.replace("curl ", "curl --fail-with-body --noproxy '*' -sS ").replace(
            "localhost:8000", address
        )
        done = subprocess.run(
            ["bash", "-ec", script], cwd=site.folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, block + done.stdout + done.stderr
        assert '"error":{' not in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_and_link_exists(page):
    text = page.read_text()
    for line in re.findall(r"(?:^|`)pannier ([a-z][^`\n#|<\\]*)", text, re.MULTILINE):
        words, command = shlex.split(line), get_command(cli)
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= options | {"--help"}, line
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_one_command_runs_every_benchmark_that_the_manual_gives():
    text = "\n".join(page.read_text() for page in PAGES)
    assert set(re.findall(r"python -m benchmarks\.([^`\n]+)", text)) == {*RUNS, "gpu"}
    for name in (run.split()[0].replace(".", "/") for run in RUNS):
        assert any((ROOT / "benchmarks" / path).exists() for path in (f"{name}.py", f"{name}/__main__.py"))
