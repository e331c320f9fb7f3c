from pathlib import Path
from typing import Annotated

from typer import Option

from gazebeam.cli.common import Folder
from gazebeam.startup import quick_imports


def demo(
    output: Folder = Path("demo"),
    listen: Annotated[
        bool, Option("--listen", help="Then play it, and steer the gaze with the arrow keys. Needs the live extra.")
    ] = False,
) -> None:
    """Simulate three people who take turns and then talk at once, and enhance them with gaze and without."""
    with quick_imports():
        from gazebeam.demo import CONVERSATION_S, MICROPHONES, SEATS_DEG, WITHOUT_GAZE, run_demo

    scores = run_demo(output)
    labels = {"noisy": "noisy", WITHOUT_GAZE: "without gaze", "enhanced": "with gaze"}
    print(f"Three people take turns in babble for {CONVERSATION_S} s. Then all talk at once, and the simulated gaze")
    print("picks one after another.\n")
    print(f"{'':14}{'ESTOI':>7}{'in turns':>10}{'at once':>9}{'segSNR':>11}{'SI-SDR':>11}")
    for name, row in scores.items():
        estoi = f"{row['estoi']:7.3f}{row['estoi_taking_turns']:10.3f}{row['estoi_all_at_once']:9.3f}"
        print(f"{labels[name]:14}{estoi}{row['segsnr_db']:8.1f} dB{row['si_sdr_db']:8.1f} dB")
    print(f"\nOpen {output / 'report.html'} to listen and to see where the beam went.")
    if listen:
        from gazebeam.live.trying import try_out

        print(f"The three sit at {', '.join(f'{seat_deg}°' for seat_deg in SEATS_DEG)}.", flush=True)
        try_out(output / MICROPHONES)
