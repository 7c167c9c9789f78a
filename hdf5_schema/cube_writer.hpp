// Writes a cube from journal records, in a form that h5py, netCDF and xarray all read.
#pragma once

#include <optional>

#include "hdf5_schema/cube_file.hpp"
#include "hdf5_schema/journal_format.hpp"

namespace isopleth {

class CubeWriter {
 public:
  /// `file` is empty. It and `header` must outlive the writer.
  CubeWriter(const PosixFile& file, const JournalHeader& header);

  void add_tile(Record record);

  /// Writes the summary and closes the file. Tiles that were not added stay pending.
  void finish();

 private:
  struct FailureList {
    h5::Handle cells;
    h5::Handle messages;
    Index length = 0;
  };

  void add_failures(const std::vector<Failure>& failures);

  const JournalHeader& header_;
  CubeFile bytes_;
  h5::Handle file_;
  std::vector<h5::Handle> variables_;
  std::optional<FailureList> failures_;
  Summary summary_;
};

}  // namespace isopleth
