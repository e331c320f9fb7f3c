import os
import subprocess
import sys

DRAW = """
import numpy
from gazebeam.training.heads import random_head
print(random_head(numpy.random.default_rng(0)).responses[5, :, 70].round(6))
"""


def test_a_seed_gives_the_same_head_in_every_process():
    drawn = {
        subprocess.check_output([sys.executable, "-c", DRAW], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "0123"
    }
    assert len(drawn) == 1
