#!/usr/bin/env bash
# tests/sanitize.sh quick          a few tests under the address sanitizer, built through FetchContent
# tests/sanitize.sh address        all tests under the address and undefined-behaviour sanitizers
# tests/sanitize.sh thread         all tests under the thread sanitizer
# tests/sanitize.sh fuzz SECONDS   each parser under libFuzzer for so long, with the first two
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
cores=$(getconf _NPROCESSORS_ONLN)
# Open MPI and HDF5 leak by design. ISOPLETH_SANITIZED lifts the tests' cap on memory.
export ASAN_OPTIONS=detect_leaks=0:handle_abort=0 UBSAN_OPTIONS=print_stacktrace=1 ISOPLETH_SANITIZED=1
export TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1

# build FOLDER TARGET FLAGS
build() {
  ./quickstart install clang-19 libclang-rt-19-dev
  cmake -S . -B "$1" --log-level=WARNING -DISOPLETH_TESTS=ON -DCMAKE_BUILD_TYPE=None -DISOPLETH_PYTHON_PACKAGE=OFF \
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -w $3"
  cmake --build "$1" --target "$2" --parallel "$cores"
}

build_for_address() {
  build build/address "$1" "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
}

# The files as they are now become a repository, from which the example fetches them.
quick() {
  local folder=$root/build/fetched
  rm -rf "$folder"
  git init --quiet --initial-branch=main "$folder/repository"
  local git=(git --git-dir="$folder/repository/.git" -c user.name=test -c user.email=test@localhost)
  "${git[@]}" --work-tree=. add --all
  "${git[@]}" --work-tree=. commit --quiet --message=Snapshot
  cmake -S examples/own_model -B "$folder" --log-level=WARNING \
    -DISOPLETH_URL="file://$folder/repository" -DCMAKE_CXX_FLAGS=-fsanitize=address
  cmake --build "$folder" --parallel "$cores"
  "$folder/checkpoints" run examples/own_model/sweep.toml -o "$folder/own.h5"
  "$folder/checkpoints" atlas "$folder/own.h5" -o "$folder/own.html"
  cd tests/end_to_end
  ISOPLETH_BUILD=$folder/_deps/isopleth-build /usr/bin/python3 -B -m pytest -q -p no:cacheprovider \
    test_cube_format.py test_files.py test_fixtures.py test_running.py
}

fuzz() {
  local examples=sweeps/examples
  local -A seeds=(
    [sweep]="$examples/*.toml" [journal]="tests/fixtures/*/*.journal" [trace]="$examples/chat_trace.csv"
    [config]="models/llm/catalog/*" [gpu]="models/machine/gpus/*" [profile]="models/training/profiles/*"
    [sites]="$examples/sites/*" [results]="$examples/team_results.csv" [servers]=""
    [curve]="$examples/weekday.csv"
    [values]="" [kernels]="" [nccl]="" [megatron]="" [torchtitan]="" [training_job]="" [vllm]="" [cpu]="" [calls]="" [quality]="")
  for parser in "${!seeds[@]}"; do
    local corpus=build/address/corpus/$parser
    mkdir -p "$corpus"
    # shellcheck disable=SC2086 # The patterns are to be expanded.
    find ${seeds[$parser]} tests/fuzz/seeds -type f \( ! -path 'tests/fuzz/*' -o -name "$parser*" \) -exec cp {} "$corpus" \;
    echo "$parser"
  done | FUZZ_SECONDS=$1 xargs -P "$cores" -n 1 "$0" fuzz-one
}

case "${1-}" in
  quick) quick ;;
  address)
    build_for_address all
    ctest --test-dir build/address --output-on-failure --parallel "$cores" "${@:2}"
    ;;
  thread)
    build build/thread all -fsanitize=thread
    ctest --test-dir build/thread --output-on-failure --parallel "$cores" "${@:2}"
    ;;
  fuzz)
    build_for_address fuzz
    fuzz "${2:-60}"
    ;;
  fuzz-one)
    FUZZ=$2 build/address/tests/fuzz -max_total_time="$FUZZ_SECONDS" -max_len=8192 -timeout=20 \
      -artifact_prefix="build/address/$2-" "build/address/corpus/$2" >"build/address/$2.log" 2>&1 ||
      { echo "$2: see build/address/$2.log"; exit 1; }
    echo "$2: $(tail -n 1 "build/address/$2.log")"
    ;;
  *)
    sed -n '2,5s/^# //p' "$0" >&2
    exit 2
    ;;
esac
