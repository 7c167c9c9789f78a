#!/usr/bin/env bash
# tests/compile_alone.sh [FILE...]   check that these C++ files, or all, compile outside their library's unit
# Parsing the standard library takes much of the time, so that is precompiled.
set -euo pipefail
cd "$(dirname "$0")/.."
./quickstart install git clang-22 clang-tools-22

cmake -S . -B build/alone --log-level=WARNING -DISOPLETH_TESTS=ON -DISOPLETH_UNITY=OFF
flags=(-w -O0 -fPIC -fno-math-errno -ffp-contract=off -fvisibility=hidden -fvisibility-inlines-hidden)
printf '#include <%s>\n' algorithm array chrono cmath filesystem functional map memory numeric \
  optional ranges set span string variant vector >build/alone/standard.hpp
clang++-22 -std=c++20 "${flags[@]}" -fpch-instantiate-templates build/alone/standard.hpp \
  -o build/alone/standard.pch
flags+=(-include-pch "$PWD/build/alone/standard.pch")
git ls-files -z --cached --others --exclude-standard "${@:-*.cpp}" |
  xargs -r -0 -n 1 -P "$(nproc)" clang-check-22 -p build/alone "${flags[@]/#/--extra-arg=}"
