#include "models/core/output_file.hpp"

#include <fstream>

#include "models/core/error.hpp"
#include "models/core/posix_file.hpp"

namespace isopleth {

void write_output(const std::string& path, std::string_view text, std::string_view signature) {
  namespace fs = std::filesystem;
  const fs::path target = follow_links(path);
  if (!fs::is_directory(folder_of(target)) ||
      (fs::exists(target) && !fs::is_regular_file(target))) {
    throw InputError("{} cannot be written; name a file in a folder that exists", path);
  }
  constexpr std::size_t beginning = 65536;
  std::string old(beginning, '\0');
  old.resize(static_cast<std::size_t>(
      std::ifstream(target, std::ios::binary).read(old.data(), beginning).gcount()));
  if (!old.empty() && old.find(signature) == std::string::npos) {
    throw InputError("{} exists and is another kind of file; delete it, or choose another name",
                     path);
  }

  const PosixFile temporary(target.string() + ".writing", PosixFile::Access::create_or_update);
  try {
    temporary.truncate(0);
    temporary.write(0, std::vector<std::uint8_t>(text.begin(), text.end()));
    temporary.sync();
  } catch (const std::exception&) {
    fs::remove(temporary.path());
    throw;
  }
  fs::rename(temporary.path(), target);
}

}  // namespace isopleth
