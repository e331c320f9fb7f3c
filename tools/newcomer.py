"""Meet gazebeam as a newcomer does: install it outside the checkout, and run the examples in the README and docs.

In the pages, a fenced block is an example:

    ```sh         each line is a command
    ```python     a script
    ```csv NAME   a file that later examples use; any language with a name after it will do

A block marked `console` needs hardware, a user's own data or much time. Its options are checked, but it is not run.
The examples of earlier releases' manuals, which tests/released/ keeps, are run as well.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1].resolve()
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXTRAS = {"av", "clarity", "distributed", "pylsl", "pythonosc", "pyxdf", "sounddevice", "torch"}


def run(folder: Path, *command: object, status: int = 0) -> str:
    program, *arguments = map(str, command)
    program = shutil.which(program) or program  # Windows would look beside this Python first, and only then on PATH
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode != status:
        sys.exit(f"{shlex.join(map(str, command))}\n{done.stdout}{done.stderr}ended with {done.returncode}")
    return done.stdout + done.stderr


def install(scratch: Path) -> None:
    """From git and then from a wheel, into an environment that all later commands use."""
    os.environ.pop("PYTHONPATH", None)
    scripts = sysconfig.get_path("scripts", "venv", {"base": str(scratch / "venv")})
    os.environ["PATH"] = f"{scripts}{os.pathsep}{os.environ['PATH']}"
    run(scratch, sys.executable, "-m", "venv", "venv")
    run(scratch, "pip", "install", f"git+{ROOT.as_uri()}")
    assert "attend" in run(scratch, "gazebeam", "methods")
    run(scratch, "pip", "wheel", "--no-deps", "--wheel-dir", "wheel", ROOT)
    run(scratch, "pip", "install", "--force-reinstall", "--no-deps", *(scratch / "wheel").glob("*.whl"))
    modules = run(scratch, "python", "-c", "import pkgutil; print(*(m.name for m in pkgutil.iter_modules()))")
    assert not EXTRAS & set(modules.split())
    assert 'pip install ".[live]"' in run(scratch, "gazebeam", "live", "--list-devices", status=2)


def run_examples(pages: list[Path], folder: Path) -> int:
    """In a new folder, after the demo. Returns how many there were."""
    folder.mkdir()
    run(folder, "gazebeam", "demo")
    blocks = [block for page in pages for block in BLOCK.findall(page.read_text(encoding="utf-8"))]
    for _, name, text in blocks:
        if name:
            (folder / name).write_text(text, encoding="utf-8")
    examples = [(language, text) for language, name, text in blocks if not name]
    for language, text in examples:
        if language == "python":
            run(folder, "python", "-c", text)
        elif language in ("sh", "console"):
            commands = (shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines())
            for command in commands:
                if command[:1] == ["gazebeam"]:
                    run(folder, *command, *["--help"] * (language == "console"))
    return sum(language in ("sh", "python") for language, _ in examples)


def main(scratch: Path) -> None:
    install(scratch)
    count = run_examples([ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))], scratch / "today")
    print(f"Installed from git and from a wheel, and ran {count} examples.")
    for manual in sorted(ROOT.glob("tests/released/*/manual.md")):
        release = manual.parent.name
        print(f"Ran the {run_examples([manual], scratch / release)} examples of release {release}.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
