#!/usr/bin/env bash
# Run tests on an emulated 64-bit ARM processor, with Debian's Python and the wheels that a user there would get.
#
#   tools/aarch64.sh FOLDER                    the kernels' and attend's tests
#   tools/aarch64.sh FOLDER PYTEST-ARGUMENTS   other tests
#
# It needs Debian or Ubuntu with the package qemu-user, and pip. Everything else goes into FOLDER, which should lie
# outside the checkout, and is used again by later runs. Emulation shows whether results are right, not how fast they come.
set -euo pipefail

folder=$(realpath -m "${1:?Name a folder for the ARM system.}")
shift
cd "$(dirname "$0")/.."
command -v qemu-aarch64 >/dev/null || { echo "Install the package qemu-user first." >&2; exit 2; }
root=$folder/root
arm_python=$root/usr/bin/emulated-python

# The processor of a Raspberry Pi 4. It has ARM's ordinary vector unit and nothing newer.
export QEMU_CPU=${QEMU_CPU:-cortex-a72}
export NUMBA_CPU_NAME=$QEMU_CPU NUMBA_CPU_FEATURES=  # or numba would read the real processor's from /proc/cpuinfo

# apt gets a state of its own, so the packages are only downloaded and unpacked, and this system stays as it is.
unpack_python() {
    mkdir -p "$folder"/apt/{lists,archives}/partial "$root"
    touch "$folder/apt/status"
    local options=(
        -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
        -o Dir::State="$folder/apt" -o Dir::State::status="$folder/apt/status" -o Dir::Cache="$folder/apt"
    )
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install --yes --download-only --no-install-recommends python3 libstdc++6
    for package in "$folder"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    # Python takes this script for its own program, so the processes that tests start are emulated too.
    printf '#!/usr/bin/env bash\nexec qemu-aarch64 -L %q -0 %q %q "$@"\n' "$root" "$arm_python" "$root/usr/bin/python3" \
        >"$arm_python"
    chmod +x "$arm_python"
}

install_wheels() {
    local version
    version=$("$arm_python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    python3 -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
        >"$folder/requirements.txt"
    rm -rf "$folder/wheels"
    python3 -m pip install --quiet --no-compile --target "$folder/wheels" --only-binary :all: --python-version "$version" \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 --requirement "$folder/requirements.txt" pytest
}

if ! cmp --silent pyproject.toml "$folder/installed-for.toml"; then
    unpack_python
    install_wheels
    cp pyproject.toml "$folder/installed-for.toml"
fi

export PYTHONPATH=$PWD/src:$folder/wheels NUMBA_CACHE_DIR=$folder/kernels
[ $# -gt 0 ] || set -- tests/dsp tests/methods/test_attend_stages.py
"$arm_python" -c 'import platform; print(platform.machine(), "Python", platform.python_version())'
"$arm_python" -m pytest -p no:cacheprovider "$@"
