from pathlib import Path

from gazebeam.cli.common import Folder


def demo(output: Folder = Path("demo")) -> None:
    """Simulate a conversation in babble, enhance it, and show the result."""
    from gazebeam.demo import run_demo

    scores = run_demo(output)
    print(f"{'':10}{'ESTOI':>8}{'segSNR':>11}{'SI-SDR':>11}")
    for name, row in scores.items():
        print(f"{name:10}{row['estoi']:8.3f}{row['segsnr_db']:8.1f} dB{row['si_sdr_db']:8.1f} dB")
    print(f"\nListen to noisy.wav and enhanced.wav in {output}, and see posterior.png.")
