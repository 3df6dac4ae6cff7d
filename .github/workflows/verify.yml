name: verify

on: [push, pull_request]

permissions:
  contents: read

jobs:
  verify:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
      - run: rustup default 1.95

      # On Linux, the tests fail in CI without them. What they judge is the same on every system.
      - name: Install the validators of SPIR-V, HLSL and MSL
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes spirv-tools glslang-tools clang

      # The WARP that ships with Windows has miscompiled barriers. A program takes the one beside it.
      - name: Pin WARP
        if: runner.os == 'Windows'
        run: |
          Invoke-WebRequest https://www.nuget.org/api/v2/package/Microsoft.Direct3D.WARP/1.0.20 -OutFile "$env:RUNNER_TEMP/warp.zip"
          Expand-Archive "$env:RUNNER_TEMP/warp.zip" "$env:RUNNER_TEMP/warp"
          foreach ($folder in "target/debug", "target/debug/deps") {
            New-Item -ItemType Directory -Force $folder
            Copy-Item "$env:RUNNER_TEMP/warp/build/native/bin/x64/d3d10warp.dll" $folder
          }
          "WGPU_BACKEND=dx12" >> $env:GITHUB_ENV

      # Once it is named, wgpu fails where it would have fallen back to FXC without a word.
      - name: Install DXC
        if: runner.os == 'Windows'
        env:
          URL: https://github.com/microsoft/DirectXShaderCompiler/releases/download/v1.8.2505.1/dxc_2025_07_14.zip
          SHA256: 9ad895a6b039e3a8f8c22a1009f866800b840a74b50db9218d13319e215ea8a4
        run: |
          Invoke-WebRequest $env:URL -OutFile "$env:RUNNER_TEMP/dxc.zip"
          if ((Get-FileHash "$env:RUNNER_TEMP/dxc.zip").Hash -ne $env:SHA256) { throw "DXC does not match its checksum" }
          Expand-Archive "$env:RUNNER_TEMP/dxc.zip" "$env:RUNNER_TEMP/dxc"
          foreach ($folder in "target/debug", "target/debug/deps") {
            Copy-Item "$env:RUNNER_TEMP/dxc/bin/x64/dxcompiler.dll" $folder
          }
          "WGPU_DX12_COMPILER=dxc" >> $env:GITHUB_ENV

      - run: cargo xtask lint
      - run: cargo xtask verify

      - name: Verify with FXC, as on a stock Windows
        if: runner.os == 'Windows'
        shell: bash
        env:
          WGPU_DX12_COMPILER: fxc
        run: |
          target/debug/wgsure verify
          target/debug/wgsure verify --class nvidia

  other-systems:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal
      - run: rustup default 1.95
      # Wine comes from Debian, and Ubuntu does not have Debian's keys.
      - run: sudo apt-get update && sudo apt-get install --yes debian-archive-keyring
      - run: cargo xtask dx12 --compile-only
      - run: cargo xtask cross

  semver:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      # The task reads the last release from the history.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: rustup toolchain install 1.95 --profile minimal
      - run: rustup default 1.95
      - run: cargo xtask semver
