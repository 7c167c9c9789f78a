#include "hdf5_schema/assemble.hpp"

#include <chrono>
#include <optional>
#include <thread>

#include "hdf5_schema/cube.hpp"
#include "hdf5_schema/cube_writer.hpp"
#include "models/core/error.hpp"
#include "models/core/text.hpp"

namespace isopleth {
namespace {

void check_space(const Journal& journal, const std::filesystem::path& cube) {
  // The chunks are the journal's own bytes; of a cell's slices, only one is kept.
  constexpr std::uint64_t metadata = 1 << 20;
  const std::uint64_t needed =
      journal.record_bytes() / journal.header().tiling.candidates.size() + metadata;
  const std::uint64_t available = std::filesystem::space(folder_of(cube)).available;
  if (available < needed) {
    throw std::runtime_error(fmt::format("it needs about {} MB, and {} MB are free",
                                         readable_number(static_cast<double>(needed) / 1e6),
                                         readable_number(static_cast<double>(available) / 1e6)));
  }
}

struct Interruption {};

/// If the folder has been replaced, a file of that name is another run's.
void remove_own(const std::optional<PosixFile>& file) {
  std::error_code ignored;
  if (file && file->is_in_place()) std::filesystem::remove(file->path(), ignored);
}

/// Keeps a partial cube from landing on top of the finished one.
class AssemblyLock {
 public:
  explicit AssemblyLock(const std::filesystem::path& cube) {
    constexpr auto pause = std::chrono::milliseconds(20);
    while (!file_.emplace(cube.string() + ".lock", PosixFile::Access::create_or_update).try_lock())
      std::this_thread::sleep_for(pause);
  }
  AssemblyLock(const AssemblyLock&) = delete;
  AssemblyLock& operator=(const AssemblyLock&) = delete;
  ~AssemblyLock() { remove_own(file_); }

 private:
  std::optional<PosixFile> file_;
};

/// `check` throws if the cube is no longer this journal's to write.
bool assemble(const Journal& journal, const std::filesystem::path& cube,
              const std::function<bool()>& interrupted, const std::function<void()>& check) {
  constexpr auto check_interval = std::chrono::milliseconds(500);
  const std::filesystem::path temporary = cube.string() + ".assembling";
  std::optional<PosixFile> file;
  try {
    check();
    std::filesystem::remove(temporary);
    check_space(journal, cube);
    const auto lock = h5::lock_library();
    CubeWriter writer(file.emplace(temporary, PosixFile::Access::create_new), journal.header());
    auto checked = std::chrono::steady_clock::now();
    journal.for_each_tile([&](Record record) {
      if (interrupted()) throw Interruption{};
      if (const auto now = std::chrono::steady_clock::now(); now - checked > check_interval) {
        check();
        checked = now;
      }
      writer.add_tile(std::move(record));
    });
    writer.finish();
    file->sync();
    check();
    if (!file->is_in_place())
      throw std::runtime_error(temporary.string() + " was deleted or replaced");
    std::filesystem::rename(temporary, cube);
    sync_name(cube);
    return true;
  } catch (const Interruption&) {
    remove_own(file);
    return false;
  } catch (const std::exception& error) {
    remove_own(file);
    check();
    if (dynamic_cast<const LostRecord*>(&error) != nullptr) throw;
    throw std::runtime_error(
        fmt::format("cannot write {}: {}. The results are safe in {}; run the same command again",
                    cube.string(), error.what(), journal.path().string()));
  }
}

void refuse_to_lose(const std::filesystem::path& path, const Journal& journal) {
  if (!std::filesystem::exists(path)) return;
  const Cube there(path);
  if (!there.layout().provenance.same_run_as(journal.header().layout.provenance))
    throw InputError("{} holds a different sweep", path.string());
  Summary summary(there.layout());
  journal.for_each_tile([&](const Record& record) { summary.add(record.counts, record.nearest); });
  if (count_of(there.summary().counts, Status::pending) < count_of(summary.counts, Status::pending))
    throw InputError("{} has more cells than the journal", path.string());
}

}  // namespace

bool finish_cube(const Journal& journal, const std::filesystem::path& cube,
                 const std::function<bool()>& interrupted) {
  journal.check_in_place();
  if (const AssemblyLock lock(cube);
      !assemble(journal, cube, interrupted, [&] { journal.check_in_place(); }))
    return false;
  // Last, so that whatever a kill leaves behind, the next run clears up.
  journal.remove();
  return true;
}

std::vector<std::string> assemble_so_far(const std::filesystem::path& journal_file,
                                         const std::filesystem::path& cube) {
  if (!std::filesystem::is_directory(folder_of(cube)))
    throw InputError("there is no folder {}", folder_of(cube).string());
  const AssemblyLock lock(cube);
  if (!std::filesystem::exists(journal_file))
    throw InputError("there is no {}: the run has finished, or has not begun",
                     journal_file.string());
  Journal journal = Journal::open(journal_file);
  journal.load();
  if (!journal.started()) throw InputError("{} has nothing in it yet", journal_file.string());
  at("choose another file with -o", [&] { refuse_to_lose(cube, journal); });
  assemble(journal, cube, [] { return false; }, [] {});
  return journal.warnings();
}

}  // namespace isopleth
