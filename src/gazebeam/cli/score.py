import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gazebeam.cli.common import AsJson
from gazebeam.startup import quick_imports

_DECIMALS = {"delay_s": 5, "delay_samples": 0}


def score(
    clean: Annotated[Path, Argument(help="The talkers alone.")],
    processed: Annotated[Path, Argument(help="The audio to score, with the same channels.")],
    metric: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeat for several. [default: estoi, segsnr_db, si_sdr_db]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score audio against the clean speech, after removing any delay between them."""
    with quick_imports():
        from gazebeam.metrics.scoring import score_files

    scores = score_files(clean, processed, metric)
    if as_json:
        print(json.dumps(scores))
    else:
        for name, value in scores.items():
            print(f"{name:14}{value:10.{_DECIMALS.get(name, 3)}f}")
