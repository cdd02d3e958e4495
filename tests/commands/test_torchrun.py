import subprocess
from pathlib import Path

import pytest

from tests.support.ports import free_port
from tests.support.processes import PANNIER


def test_two_ranks_publish_one_version_as_good_as_one_rank_does_and_exchange_no_pickle(site):
    launch = ["--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    program = [Path(__file__).with_name("no_pickle.py"), "train", "--only", "baskets", "--device", "cpu"]
    command = [PANNIER.with_name("torchrun"), *launch, *program]
    env = site.env | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, cwd=site.folder, env=env, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    together, alone = site.json("models", "list", "baskets")["versions"]
    assert (together["active"], together["processes"], alone["processes"]) == (True, 2, 1)

    def figures(version):
        metrics = version["metrics"]
        return metrics["anonymous"]["ndcg"]["value"], min(
            point["held_out_loss"] for point in metrics["synthetic"]["learning_curve"]
        )

    assert figures(together) != figures(alone)
    assert figures(together) == pytest.approx(figures(alone), rel=0.05)
