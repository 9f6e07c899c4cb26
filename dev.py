"""Runs a command in the project's environment, which it first makes in .venv if need be.

python3 dev.py migrate fix --diff fixtures/sample
python3 dev.py pytest
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def prepare() -> None:
    wanted = bytes(ROOT) + b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements-dev.txt"))
    installed = ENVIRONMENT / "installed-from"
    if installed.exists() and installed.read_bytes() == wanted:
        return
    print("Installing into .venv ...", file=sys.stderr)
    python = str(PROGRAMS / "python")
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, symlinks=os.name != "nt")
    if shutil.which("uv"):
        installer = ["uv", "pip", "install", "--compile-bytecode", "--python", python]
    else:
        subprocess.run([python, "-m", "ensurepip"], check=True, stdout=subprocess.DEVNULL)
        installer = [python, "-m", "pip", "install", "--disable-pip-version-check"]
    subprocess.run([*installer, "--quiet", "-r", "requirements-dev.txt", "-e", "."], check=True, cwd=ROOT)
    installed.write_bytes(wanted)


def main(command: "list[str]") -> "int | str":
    if sys.hexversion < 0x030B0000:
        return "This project needs Python 3.11 or newer."
    if not command:
        return "usage: python3 dev.py COMMAND [ARGUMENT ...]"
    try:
        prepare()
    except subprocess.CalledProcessError:
        return "The installation failed; the lines above say why."
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    program = shutil.which(command[0])
    return subprocess.call([program, *command[1:]]) if program else f"There is no command `{command[0]}`."


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
