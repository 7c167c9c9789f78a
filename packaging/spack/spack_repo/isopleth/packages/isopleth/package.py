# Spack's modules exist only inside Spack.
# mypy: ignore-errors
from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import depends_on, extends, requires, variant, version, when


class Isopleth(CMakePackage):
    """Plans LLM training and serving, and sweeps the choices across MPI ranks into HDF5 cubes."""

    # The source is the checkout that holds this recipe.
    git = Path(__file__).resolve().parents[6].as_uri()

    version("main", branch="main")

    variant("python", default=True, description="Build the Python package")

    requires("%gcc@12:", when="%gcc", msg="Isopleth is written in C++20")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    # Only for its plotly.js 2, which is compiled into the program.
    depends_on("py-plotly@5", type="build")

    depends_on("boost@1.74: +serialization")
    depends_on("cli11@2.1:")
    depends_on("eigen@3.4:")
    depends_on("fmt@9:")
    depends_on("hdf5@1.10.7: +hl")
    depends_on("highway@1.0.3:")
    depends_on("iconv")
    depends_on("libdeflate@1.15:")
    depends_on("libyaml")
    depends_on("mpi@3:")
    depends_on("muparser@2.3:")
    depends_on("nlohmann-json@3.11:")
    depends_on("openssl@3:")
    depends_on("tomlplusplus@3.3:")

    with when("+python"):
        extends("python")
        depends_on("python@3.10:")
        depends_on("py-pybind11@2.9:", type="build")
        depends_on("py-numpy", type="run")
        depends_on("py-pandas", type="run")
        depends_on("py-xarray", type="run")

    sanity_check_is_file = ["bin/isopleth"]

    def cmake_args(self):
        plotly_js = next(Path(self.spec["py-plotly"].prefix).rglob("package_data/plotly.min.js"))
        args = [self.define("ISOPLETH_PLOTLY_JS", str(plotly_js))]
        if self.spec.satisfies("~python"):
            return [*args, self.define("ISOPLETH_PYTHON_PACKAGE", False)]
        python = self.spec["python"]
        return [
            *args,
            self.define("ISOPLETH_PYTHON_PACKAGE", "REQUIRED"),
            self.define("Python_EXECUTABLE", python.command.path),
            self.define("ISOPLETH_INSTALL_PYTHONDIR", python.package.platlib),
        ]
