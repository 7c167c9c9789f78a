#include "hdf5_schema/cube_writer.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include <hdf5_hl.h>

#include "hdf5_schema/chunk_codec.hpp"
#include "hdf5_schema/layout_json.hpp"
#include "hdf5_schema/stored_names.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

using h5::check;
using h5::Handle;

Handle create_file(CubeFile& bytes) {
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  // netCDF lists dimensions and variables in the order of their creation.
  check(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  check(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  check(H5Pset_obj_track_times(creation, false));
  return bytes.create(creation);
}

Handle dataset_properties(const Shape& chunk = {}) {
  Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_obj_track_times(properties, false));
  if (!chunk.empty())
    check(H5Pset_chunk(properties, static_cast<int>(chunk.size()), h5::sizes(chunk).data()));
  return properties;
}

Handle create_dataset(hid_t file, const std::string& name, hid_t type, hid_t space,
                      hid_t properties) {
  return Handle(H5Dcreate2(file, name.c_str(), type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
}

void write_root_attributes(hid_t file, const CubeLayout& layout) {
  h5::set_numbers(file, "schema_version", {cube_schema_version}, H5T_STD_I32LE);
  h5::set_numbers(file, "labels_crc32", {static_cast<double>(layout.checksum())}, H5T_STD_U32LE);
  h5::set_text(file, "axes", join(names_of(layout.axes), " "));
  h5::set_text(file, "variables", join(names_of(layout.variables), " "));
  const nlohmann::json provenance = layout.provenance;
  for (const auto& [key, value] : provenance.items()) {
    h5::set_text(file, key.c_str(),
                 value.is_string()
                     ? value.get<std::string>()
                     : value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }
}

void describe(hid_t dataset, const Parameter& declared) {
  h5::set_text(dataset, "long_name", declared.meaning);
  h5::set_text(dataset, "units", declared.unit);
  h5::set_text(dataset, "kind",
               std::string(stored_kind_names.at(static_cast<std::size_t>(declared.kind))));
  if (std::isfinite(declared.minimum))
    h5::set_numbers(dataset, "least_allowed", {declared.minimum}, H5T_IEEE_F64LE);
  if (std::isfinite(declared.maximum))
    h5::set_numbers(dataset, "greatest_allowed", {declared.maximum}, H5T_IEEE_F64LE);
}

Handle write_axis(hid_t file, const CubeAxis& axis) {
  const Box all = Box::whole({axis.values.size()});
  const Handle names = h5::string_type();
  const hid_t numbers = axis.kind == Kind::boolean ? H5T_STD_I8LE : H5T_IEEE_F64LE;
  Handle dataset = create_dataset(file, axis.name, axis.kind == Kind::choice ? names : numbers,
                                  h5::space(all.extent), dataset_properties());
  if (axis.kind == Kind::choice) {
    h5::write_texts(dataset, all, axis.choices);
  } else {
    check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, axis.values.data()));
  }
  check(H5DSset_scale(dataset, axis.name.c_str()));
  describe(dataset, axis);
  if (axis.kind == Kind::boolean) h5::set_text(dataset, "dtype", "bool");
  return dataset;
}

void write_flags(hid_t dataset, const CubeVariable& variable) {
  std::vector<double> codes(variable.choices.size());
  std::iota(codes.begin(), codes.end(), 0);
  h5::set_numbers(dataset, "flag_values", codes, h5::type_of(variable.encoding()));
  std::vector<std::string> words = variable.choices;
  for (std::string& word : words) {
    std::ranges::replace_if(word, [](unsigned char c) { return std::isspace(c) != 0; }, '_');
  }
  h5::set_text(dataset, "flag_meanings", join(words, " "));
  h5::set_texts(dataset, "flag_labels", variable.choices);
}

Handle create_variable(hid_t file, const CubeVariable& variable, const Grid& cells,
                       const std::vector<Handle>& scales) {
  const hid_t type = h5::type_of(variable.encoding());
  const Handle properties = dataset_properties(project(cells.tile, variable.axes));
  if (!variable.axes.empty()) {
    check(H5Pset_shuffle(properties));
    check(H5Pset_deflate(properties, deflate_level));
  }
  const bool is_category = variable.kind == Kind::choice;
  if (!is_category) check(H5Pset_fill_value(properties, H5T_NATIVE_DOUBLE, &no_value));

  Handle dataset = create_dataset(file, variable.name, type,
                                  h5::space(project(cells.space, variable.axes)), properties);
  for (unsigned i = 0; i < variable.axes.size(); ++i)
    check(H5DSattach_scale(dataset, scales[variable.axes[i]], i));
  describe(dataset, variable);
  h5::set_text(dataset, "role",
               std::string(role_names.at(static_cast<std::size_t>(variable.role))));
  h5::set_text(dataset, "purpose",
               std::string(purpose_names.at(static_cast<std::size_t>(variable.purpose))));
  h5::set_numbers(dataset, "searched_range", variable.searched_range, H5T_IEEE_F64LE);
  if (is_category) {
    write_flags(dataset, variable);
  } else {
    h5::set_numbers(dataset, "_FillValue", {no_value}, type);
  }
  return dataset;
}

Handle create_list(hid_t file, const char* name, hid_t type, const char* meaning) {
  constexpr Index chunk_length = 1024;
  const hsize_t empty = 0;
  const hsize_t unlimited = H5S_UNLIMITED;
  Handle list = create_dataset(file, name, type, Handle(H5Screate_simple(1, &empty, &unlimited)),
                               dataset_properties({chunk_length}));
  h5::set_text(list, "long_name", meaning);
  return list;
}

template <class Item, class Member>
auto column_of(const std::vector<Item>& items, Member Item::* member) {
  std::vector<Member> column(items.size());
  std::ranges::transform(items, column.begin(), member);
  return column;
}

}  // namespace

CubeWriter::CubeWriter(const PosixFile& file, const JournalHeader& header)
    : header_(header), bytes_(file), file_(create_file(bytes_)), summary_(header.layout) {
  write_root_attributes(file_, header.layout);
  std::vector<Handle> scales;
  scales.reserve(header.layout.axes.size());
  for (const CubeAxis& axis : header.layout.axes) scales.push_back(write_axis(file_, axis));
  Grid chunks = header.tiling.cells;
  // A search's tiles are few and tiny, and its readers would crawl through all that it left
  // pending.
  constexpr Index search_chunk = 1 << 15;
  if (header.layout.provenance.is_search())
    chunks.tile = widen(Shape(chunks.space.size(), 1), chunks.space,
                        last_axis_first(chunks.space.size()), search_chunk);
  for (const CubeVariable& variable : header.layout.variables) {
    variables_.push_back(create_variable(file_, variable, chunks, scales));
  }
}

void CubeWriter::add_tile(Record record) {
  const auto [origin, extent] = header_.tiling.cells_of(record.item);
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const CubeVariable& variable = header_.layout.variables[i];
    Buffer& chunk = record.chunks.at(i);
    if (chunk.empty()) continue;
    if (variable.axes.empty() || header_.layout.provenance.is_search()) {  // A scalar has no chunk.
      const Box box{project(origin, variable.axes), project(extent, variable.axes)};
      std::vector<double> values(volume(box.extent));
      decode_chunk(chunk, variable.encoding(), values);
      check(H5Dwrite(variables_[i], H5T_NATIVE_DOUBLE, h5::space(box.extent),
                     h5::select(variables_[i], box), H5P_DEFAULT, values.data()));
    } else {
      bytes_.write_chunk(variables_[i], project(origin, variable.axes), std::move(chunk));
    }
  }
  summary_.add(record.counts, record.nearest);
  if (!record.failures.empty()) add_failures(record.failures);
}

void CubeWriter::add_failures(const std::vector<Failure>& failures) {
  if (!failures_) {
    failures_.emplace(
        FailureList{.cells = create_list(file_, failed_cell_dataset, H5T_STD_U64LE,
                                         "Row-major number of a cell whose model failed"),
                    .messages = create_list(file_, failure_message_dataset, h5::string_type(),
                                            "Why the model failed")});
    check(H5DSset_scale(failures_->cells, failed_cell_dataset));
    check(H5DSattach_scale(failures_->messages, failures_->cells, 0));
  }
  auto& [cells, messages, length] = *failures_;
  const Box added{.origin = {length}, .extent = {failures.size()}};
  length += failures.size();
  check(H5Dset_extent(cells, h5::sizes({length}).data()));
  check(H5Dset_extent(messages, h5::sizes({length}).data()));
  check(H5Dwrite(cells, H5T_NATIVE_UINT64, h5::space(added.extent), h5::select(cells, added),
                 H5P_DEFAULT, column_of(failures, &Failure::cell).data()));
  h5::write_texts(messages, added, column_of(failures, &Failure::message));
}

void CubeWriter::finish() {
  h5::set_numbers(variables_[CubeLayout::status], "flag_counts",
                  {summary_.counts.begin(), summary_.counts.end()}, H5T_STD_U64LE);
  const hid_t reason = variables_[CubeLayout::reason];
  h5::set_texts(reason, "flag_descriptions", column_of(header_.layout.reasons, &Reason::meaning));
  h5::set_texts(reason, "nearest_units", column_of(header_.layout.reasons, &Reason::unit));
  h5::set_numbers(reason, "nearest_value", column_of(summary_.nearest, &Shortfall::value),
                  H5T_IEEE_F64LE);
  h5::set_numbers(reason, "nearest_limit", column_of(summary_.nearest, &Shortfall::limit),
                  H5T_IEEE_F64LE);

  check(H5Fflush(file_, H5F_SCOPE_LOCAL));
  failures_.reset();
  variables_.clear();
  file_.close();
  bytes_.finish();
}

}  // namespace isopleth
