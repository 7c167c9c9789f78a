#include "hdf5_schema/cube.hpp"

#include <algorithm>
#include <cstring>

#include "hdf5_schema/chunk_reader.hpp"
#include "hdf5_schema/journal.hpp"
#include "models/core/error.hpp"

namespace isopleth {
namespace {

bool are_codes(const std::vector<double>& values, std::size_t labels) {
  const auto is_code = [end = static_cast<double>(labels)](double code) {
    return code >= 0 && code < end;
  };
  return (is_uniform(values) && is_code(values.front())) || std::ranges::all_of(values, is_code);
}

}  // namespace

bool is_uniform(std::span<const double> values) {
  return !values.empty() &&
         std::memcmp(values.data(), values.data() + 1, values.size_bytes() - sizeof(double)) == 0;
}

struct Cube::Handles {
  h5::Handle file;
  std::vector<h5::Handle> variables{};
  std::vector<ChunkReader> readers{};
};

Cube::Cube(const std::filesystem::path& path, std::function<void()> before_reading)
    : path_(path), before_reading_(std::move(before_reading)) {
  if (!std::filesystem::exists(path)) {
    if (!std::filesystem::exists(journal_path(path)))
      throw InputError("there is no file {}", path.string());
    throw InputError(
        "{} is not finished; `isopleth info` shows how far it is, and the same `run` resumes it",
        path.string());
  }
  const auto lock = h5::lock_library();
  labels_ = read_labels(path);
  std::unique_ptr<Handles> handles;
  try {
    handles = std::make_unique<Handles>(Handles{.file = h5::open_to_read(path)});
    for (const CubeVariable& variable : layout().variables) {
      handles->readers.emplace_back(
          handles->variables.emplace_back(h5::open_dataset(handles->file, variable.name)),
          variable.encoding());
    }
  } catch (const std::runtime_error& error) {
    throw InputError("{} is damaged ({}); run the sweep again into a new file", path.string(),
                     error.what());
  }
  tile_ = handles->readers[CubeLayout::status].chunk();
  constexpr Index cells_without_chunks = 1 << 17;
  const std::size_t rank = layout().axes.size();
  if (tile_.empty())
    tile_ = widen(Shape(rank, 1), layout().shape(), last_axis_first(rank), cells_without_chunks);
  handles_ = std::move(handles);
}

Cube::~Cube() {
  const auto lock = h5::lock_library();
  handles_.reset();
}

void Cube::read(std::size_t variable, const Box& box, std::vector<double>& values) const {
  allow_stop();
  read_on_any_thread(variable, box, values);
}

void Cube::read_on_any_thread(std::size_t variable, const Box& box,
                              std::vector<double>& values) const {
  const CubeVariable& declared = layout().variables.at(variable);
  const Box own{project(box.origin, declared.axes), project(box.extent, declared.axes)};
  try {
    if (!handles_->readers[variable].read(own, values)) {
      const auto lock = lock_to_read();
      values = h5::read_numbers(handles_->variables[variable], own);
    }
    h5::expect(declared.kind != Kind::choice || are_codes(values, declared.choices.size()),
               "a code has no label");
    values = broadcast(std::move(values), declared.axes, box.extent);
  } catch (const std::runtime_error& error) {
    throw InputError("{}: {} is damaged ({}); run the sweep again into a new file", path_.string(),
                     declared.name, error.what());
  }
}

std::vector<Failure> Cube::failures(Index limit) const {
  const Index count = count_of(summary().counts, Status::failed);
  if (std::min(count, limit) == 0) return {};
  const auto lock = h5::lock_library();
  return read_failures(path_, count, limit);
}

}  // namespace isopleth
