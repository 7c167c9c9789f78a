# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir ../packages
#
# ./quickstart installs the same requirements where it cannot use apt. It takes each line of that
# section that is a list item, so keep them plain.
package:
  name: isopleth
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  script:
    - >-
      cmake -S . -B build-package ${CMAKE_ARGS}
      -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_INSTALL_LIBDIR=lib
      -DISOPLETH_PYTHON_PACKAGE=REQUIRED -DPython_EXECUTABLE="$PYTHON"
      -DISOPLETH_INSTALL_PYTHONDIR="$SP_DIR"
      -DISOPLETH_PLOTLY_JS="$SP_DIR/plotly/package_data/plotly.min.js"
    - cmake --build build-package --parallel "$CPU_COUNT"
    - cmake --install build-package

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - cmake >=3.22
    - make
    - pkg-config
  host:
    - cli11
    - eigen
    - fmt
    - hdf5
    - libboost-devel
    - libdeflate
    - libhwy
    - libiconv
    - muparser
    - nlohmann_json
    - openmpi
    - openssl
    # The atlas is written for plotly.js 2, which plotly 6 no longer has.
    - plotly 5.*
    - pybind11
    - python >=3.10
    - tomlplusplus
    - yaml
    # Not needed to build, but it holds libdeflate to a version that it can be installed beside.
    - matplotlib-base
  # The libraries above add themselves.
  run:
    - matplotlib-base
    - numpy
    - pandas
    - python
    - xarray

tests:
  - script:
      - isopleth recommend training llm=llama-3.1-8b gpu=h100-sxm gpus=8 tokens=1B -o study
      - isopleth atlas study/*.h5 -o atlas.html
      - python -c "import glob, isopleth; isopleth.open(*glob.glob('study/*.h5')).to_xarray()"

about:
  summary: Plans LLM training and serving, and sweeps the choices into HDF5 cubes
