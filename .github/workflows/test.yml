name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-latest, python: "3.11" }
          - { system: ubuntu-24.04-arm, python: "3.14" }
          - { system: windows-latest, python: "3.13" }
          - { system: macos-latest, python: "3.12" }
          - { system: macos-15-intel, python: "3.13" }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}

      - name: Install PortAudio and JACK, through which the live tests play
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo DEBIAN_FRONTEND=noninteractive apt-get install -y -qq jackd2 libportaudio2

      # torch comes with CUDA on Linux, and is no longer built for Intel Macs. So one Mac and Windows test training.
      - name: Install torch, and lint
        if: matrix.system == 'macos-latest'
        run: make with-torch lint

      - name: Run the README's first commands
        if: runner.os != 'Windows'
        run: make demo test

      - name: Run the README's first commands for PowerShell, and the tests
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          python -m venv .venv
          .\.venv\Scripts\python -m pip install .
          .\.venv\Scripts\gazebeam demo
          .\.venv\Scripts\python -m pip install -e ".[dev,train]"
          .\.venv\Scripts\python -m pip install --no-deps pyclarity
          .\.venv\Scripts\python -m pytest -q -n auto

      - name: Run the manual's examples
        run: python tools/newcomer.py
