#include "models/readers/kernel_table.hpp"

#include <map>
#include <optional>

#include "models/core/error.hpp"
#include "models/core/text.hpp"
#include "models/readers/json_rows.hpp"

namespace isopleth {
namespace {

class Cells {
 public:
  explicit Cells(const Table& table) : table_(table) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) places_[table.columns[i].name] = i;
  }

  void move_to(const Table::Row& row) { row_ = &row; }

  [[nodiscard]] std::string text_or_empty(const std::string& column) const {
    const auto place = places_.find(column);
    return place == places_.end() ? "" : lower_case(trim(row_->cells[place->second]));
  }

  [[nodiscard]] std::string text(const std::string& column) const {
    std::string found = text_or_empty(column);
    if (found.empty())
      throw InputError("{} is missing; a table of kernel timings needs it in this row", column);
    return found;
  }

  [[nodiscard]] std::string format(const std::string& column) const {
    const std::string name = text(column);
    return name == "bf16" ? "bfloat16" : (name == "fp16" ? "float16" : name);
  }

  [[nodiscard]] double count(const std::string& column, double minimum = 1) const {
    constexpr double largest = 1e12;
    return parse_value(
        {.name = column, .kind = Kind::integer, .minimum = minimum, .maximum = largest},
        text(column));
  }

  [[nodiscard]] double count_or(const std::string& column, double otherwise) const {
    return text_or_empty(column).empty() ? otherwise : count(column, 0);
  }

  [[nodiscard]] Seconds latency() const {
    const std::string cell = text("latency");
    const double ms = at("latency", [&] {
      return parse_quantity(table_.columns[places_.at("latency")].with_unit(cell), "ms");
    });
    constexpr double longest_kernel = 1e7;
    if (ms <= 0 || ms > longest_kernel)
      throw InputError("latency is {}; it must be above zero, and under {:g} ms", cell,
                       longest_kernel);
    return ms * millisecond;
  }

 private:
  const Table& table_;
  std::map<std::string, std::size_t> places_;
  const Table::Row* row_ = nullptr;
};

std::optional<KernelTiming> attention_of(const Cells& cells, KernelKind kind) {
  const double step = cells.count_or("step", 0);
  if (cells.count_or("beam_width", 1) > 1 || cells.count_or("window_size", 0) > 0 ||
      (kind == KernelKind::prompt_attention && step > 0))
    return std::nullopt;
  return KernelTiming{
      {kind, cells.format("kv_cache_dtype"), static_cast<Count>(cells.count("head_dim"))},
      {cells.count("num_heads"), cells.count("num_key_value_heads"), cells.count("batch_size"),
       cells.count("isl") + step},
      cells.latency()};
}

/// `message_size` counts values, not bytes.
std::optional<KernelTiming> collective_of(const Cells& cells, KernelKind kind) {
  if (cells.text_or_empty("backend").ends_with("eager")) return std::nullopt;
  const bool is_nccl = !cells.text_or_empty("nccl_dtype").empty();
  const Bytes each = bytes_of_format(cells.text(is_nccl ? "nccl_dtype" : "allreduce_dtype"));
  return KernelTiming{{kind, is_nccl ? "nccl" : "custom"},
                      {cells.count("num_gpus"), each * cells.count("message_size"), 1, 1},
                      cells.latency()};
}

std::optional<KernelTiming> timing_of(const Cells& cells) {
  const std::string operation = cells.text("op_name");
  if (operation == "gemm")
    return KernelTiming{{KernelKind::gemm, cells.format("gemm_dtype")},
                        {cells.count("n"), cells.count("k"), cells.count("m"), 1},
                        cells.latency()};
  if (operation == "context_attention") return attention_of(cells, KernelKind::prompt_attention);
  if (operation == "generation_attention") return attention_of(cells, KernelKind::decode_attention);
  if (operation == "all_reduce") return collective_of(cells, KernelKind::all_reduce);
  if (operation == "alltoall") return collective_of(cells, KernelKind::all_to_all);
  if (operation == "all_gather" || operation == "reduce_scatter") return std::nullopt;
  throw InputError(
      "op_name {} is not modelled; keep only gemm, context_attention, generation_attention and "
      "collectives",
      operation);
}

}  // namespace

Bytes bytes_of_format(std::string_view name) {
  if (name.find('4') != std::string_view::npos) return 0.5;
  if (name.find("32") != std::string_view::npos) return 4;
  return name.find('8') != std::string_view::npos ? 1 : 2;
}

KernelTable parse_kernel_table(const InputFile& file) {
  const Table table = parse_rows(
      file, {.texts = {"version", "device"},
             .counts = {"m", "n", "k", "isl", "step", "batch_size", "message_size", "window_size"},
             .others = {"op_name"}});
  Cells cells(table);
  KernelTable result;
  for_each_row(table, file.origin, [&](const Table::Row& row) {
    cells.move_to(row);
    const std::string device = cells.text_or_empty("device");
    if (&row == table.rows.data()) result.device = device;
    if (device != result.device)
      throw InputError("the device changes from {} to {}; keep one in a table", result.device,
                       device);
    if (const std::optional<KernelTiming> timing = timing_of(cells)) result.rows.push_back(*timing);
  });
  if (result.rows.empty()) throw InputError("{} has no timings that serving can use", file.origin);
  return result;
}

}  // namespace isopleth
