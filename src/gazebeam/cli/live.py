import json
from pathlib import Path
from typing import Annotated

from typer import Option

from gazebeam.cli import common
from gazebeam.startup import quick_imports


def live(
    list_devices: Annotated[bool, Option("--list-devices", help="Show the sound devices, and stop.")] = False,
    device: Annotated[
        str | None, Option(metavar="NAME", help="Its number or part of its name; none for no hardware.")
    ] = None,
    output_device: Annotated[str | None, Option(metavar="NAME", help="If it is another.")] = None,
    inputs: Annotated[str | None, Option(metavar="N,...", help="The device's channels to use, from 1.")] = None,
    input_gains_db: Annotated[
        str | None, Option(metavar="DB,...", help="A gain for each input, to even out the microphones.")
    ] = None,
    outputs: Annotated[str | None, Option(metavar="N,N", help="The channels for the left and right ear.")] = None,
    rate: Annotated[int, Option(metavar="HZ")] = 16_000,
    block: Annotated[int | None, Option(metavar="SAMPLES", help="[default: 2 ms]")] = None,
    play: Annotated[Path | None, Option(metavar="FILE", help="A recording, in place of the microphones.")] = None,
    loop: Annotated[bool, Option("--loop", help="Play it again and again.")] = False,
    stimuli: Annotated[Path | None, Option(metavar="DIR", help="The folder from which /play takes its sounds.")] = None,
    calibrate: Annotated[
        str | None, Option(metavar="EAR", help="Start with the calibration tone, in the left or right ear.")
    ] = None,
    gaze: Annotated[Path | None, Option(metavar="FILE", help="A gaze file to replay.")] = None,
    gaze_layout: common.GazeLayout = None,
    gaze_offset: common.GazeOffset = None,
    shared_clock: common.SharedClock = None,
    head_pose: common.HeadPose = None,
    head_layout: common.HeadLayout = None,
    head_offset: common.HeadOffset = None,
    gaze_lsl: Annotated[str | None, Option(metavar="KEY=VALUE,...", help="An LSL stream, with its layout.")] = None,
    gaze_osc: Annotated[
        str | None, Option(metavar="KEY=VALUE,...", help="The layout of OSC gaze. [default: /gaze in degrees]")
    ] = None,
    gaze_keys: Annotated[bool, Option("--gaze-keys", help="Steer the gaze with the arrow keys.")] = False,
    osc_port: Annotated[int | None, Option(metavar="PORT", help="Listen here for gaze and commands.")] = None,
    osc_reply_port: Annotated[
        int | None, Option(metavar="PORT", help="Answer to this port of the sender. [default: the one it sent from]")
    ] = None,
    osc_host: Annotated[str, Option(metavar="ADDRESS", help="Anyone who can reach it can command.")] = "127.0.0.1",
    array: common.ArrayFile = None,
    mics: common.Mics = None,
    head_radius_m: common.HeadRadius = None,
    mic_spacing_m: common.MicSpacing = None,
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="NAME[:KEY=VALUE,...]", help="A condition; repeat it. [default: attend]"),
    ] = None,
    method_file: common.MethodFiles = None,
    noise: common.NoiseFiles = None,
    audiogram: common.Audiogram = None,
    audiogram_listener: common.AudiogramListener = None,
    compression_ratio: common.Ratio = None,
    full_scale_db_spl: common.FullScale = None,
    headroom_db: common.Headroom = None,
    limit_dbfs: common.Limit = None,
    ceiling_db_spl: common.Ceiling = None,
    record: Annotated[Path | None, Option(metavar="DIR", help="Keep all that `gazebeam replay` needs.")] = None,
    duration_s: Annotated[float | None, Option(metavar="SECONDS", help="Stop after this long.")] = None,
    checks: Annotated[bool, Option(help="Check the microphones and the gaze, and warn of what is doubtful.")] = True,
) -> None:
    """Enhance live sound, and print the session's figures as JSON. Research software, not a medical device."""
    options = common.given(locals())
    with quick_imports():
        from gazebeam.live import devices
        from gazebeam.live.session import run_live
        from gazebeam.live.settings import BLOCK_S, LiveSettings

    if options.pop("list_devices"):
        print(devices.list_devices())
        return
    options |= {key: options[key].split(",") for key in ("inputs", "input_gains_db", "outputs") if key in options}
    print(json.dumps(run_live(LiveSettings.parse({"block": round(BLOCK_S * rate)} | options, "live"))))
