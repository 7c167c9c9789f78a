#include "models/running/release_update.hpp"

#include <chrono>
#include <thread>

#include "models/core/text.hpp"
#include "models/core/value.hpp"

namespace isopleth::running {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view empty_record =
    "result_id,reviewer,approved_at,athlete_id,meet_id,running_event_id,result_time,submission,"
    "line,note\n";

fs::path waiting(const fs::path& path) { return follow_links(path).string() + ".pending"; }

void put_in_place(const fs::path& path) {
  fs::rename(waiting(path), follow_links(path));
  sync_name(follow_links(path));
}

void discard(const fs::path& path) {
  if (fs::remove(waiting(path))) sync_name(waiting(path));
}

void stage(const fs::path& path, const std::string& text) {
  const PosixFile file(waiting(path), PosixFile::Access::create_new);
  if (fs::exists(path)) fs::permissions(file.path(), fs::status(path).permissions());
  file.write(0, std::vector<std::uint8_t>(text.begin(), text.end()));
  file.sync();
  sync_name(file.path());
}

/// The file's own bytes, and then the rows with its line ending.
std::string extended(const InputFile& file, const std::vector<ReleaseUpdate::Cells>& rows) {
  const std::vector<Table::Column> columns = ReleaseTable(file, "result_id").table.columns;
  const std::string_view header = file.bytes.substr(0, file.bytes.find('\n'));
  if (std::ranges::count(header, ',') + 1 != std::ssize(columns) ||
      header.find('\0') != std::string_view::npos)
    throw InputError(
        "rows cannot be added to {}; save it as published, in UTF-8 with commas and with its "
        "header on the first line",
        file.origin);
  const char* ending = header.ends_with('\r') ? "\r\n" : "\n";
  std::string text(file.bytes);
  if (!text.ends_with('\n')) text += ending;
  for (const ReleaseUpdate::Cells& row : rows) {
    std::vector<std::string> cells(columns.size());
    std::ranges::transform(columns, cells.begin(), [&](const Table::Column& column) {
      return row.contains(column.name) ? csv_text(row.at(column.name)) : "";
    });
    text += join(cells, ",") + ending;
  }
  return text;
}

}  // namespace

ReleaseUpdate::ReleaseUpdate(const fs::path& folder)
    : results_(folder / Release::results_name),
      record_(folder / "approvals.csv"),
      lock_(folder / ".approvals.lock", PosixFile::Access::create_or_update) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!lock_.try_lock()) {
    if (std::chrono::steady_clock::now() > deadline)
      throw InputError("another approval has held {} for a minute; try again when it has ended",
                       folder.string());
    std::this_thread::sleep_for(20ms);
  }
  if (fs::exists(waiting(results_))) {
    discard(record_);
    discard(results_);
  } else if (fs::exists(waiting(record_))) {
    put_in_place(record_);
  }
}

InputFile ReleaseUpdate::record(InputFiles& files) const {
  return fs::exists(record_) ? files.read(record_) : InputFile{record_.string(), empty_record};
}

ReleaseTable ReleaseUpdate::approvals(InputFiles& files) const {
  return {record(files), "result_id reviewer approved_at"};
}

void ReleaseUpdate::commit(const std::vector<Cells>& rows, InputFiles& files) const {
  if (rows.empty()) return;
  const std::string results = extended(files.read(results_), rows);
  const std::string approved = extended(record(files), rows);
  stage(results_, results);
  stage(record_, approved);
  put_in_place(results_);
  put_in_place(record_);
}

}  // namespace isopleth::running
