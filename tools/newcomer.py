"""Meet gazebeam as a newcomer does: install it outside the checkout, and run the examples in the README and docs.

In the pages, a fenced block is an example:

    ```sh         each line is a command
    ```python     a script
    ```csv NAME   a file that later examples use; any language with a name after it will do

A block marked `console` needs hardware, a user's own data or much time. Its options are checked, but it is not run.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1].resolve()
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXTRAS = {"av", "clarity", "distributed", "pylsl", "pythonosc", "pyxdf", "sounddevice", "torch"}


def main(scratch: Path) -> None:
    tools = scratch / "venv" / "bin"
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment["PATH"] = f"{tools}{os.pathsep}{environment['PATH']}"

    def run(*command: object, status: int = 0) -> str:
        done = subprocess.run(list(map(str, command)), cwd=scratch, env=environment, capture_output=True, text=True)
        if done.returncode != status:
            sys.exit(f"{shlex.join(map(str, command))}\n{done.stdout}{done.stderr}ended with {done.returncode}")
        return done.stdout + done.stderr

    run(sys.executable, "-m", "venv", "venv")
    run("pip", "install", f"git+{ROOT.as_uri()}")
    assert "attend" in run("gazebeam", "methods")
    run("pip", "wheel", "--no-deps", "--wheel-dir", "wheel", ROOT)
    run("pip", "install", "--force-reinstall", "--no-deps", *(scratch / "wheel").glob("*.whl"))
    assert not EXTRAS & set(
        run("python", "-c", "import pkgutil; print(*(m.name for m in pkgutil.iter_modules()))").split()
    )
    assert 'pip install ".[live]"' in run("gazebeam", "live", "--list-devices", status=2)
    run("gazebeam", "demo")

    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    blocks = [block for page in pages for block in BLOCK.findall(page.read_text(encoding="utf-8"))]
    for _, name, text in blocks:
        if name:
            (scratch / name).write_text(text, encoding="utf-8")
    count = 0
    for language, text in ((language, text) for language, name, text in blocks if not name):
        commands = (
            [shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines()]
            if language != "python"
            else []
        )
        if language == "python":
            run("python", "-c", text)
        for command in (
            command for command in commands if command[:1] == ["gazebeam"] and language in ("sh", "console")
        ):
            run(*command, *["--help"] * (language == "console"))
        count += language in ("sh", "python")
    print(f"Installed from git and from a wheel, and ran {count} examples.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
