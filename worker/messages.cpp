#include "worker/messages.hpp"

#include <optional>
#include <sstream>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>

namespace isopleth {
namespace {

/// Boost 1.74 knows no `std::optional`.
template <class Archive, class T>
void transfer(Archive& archive, std::optional<T>& field) {
  bool present = field.has_value();
  T value = field.value_or(T{});
  archive & present;
  if (!present) return;
  archive & value;
  field = value;
}

/// Every rank runs the same program, and the master has microseconds for a message.
constexpr unsigned bare = boost::archive::no_codecvt | boost::archive::no_header;

}  // namespace

template <class Archive>
void serialize(Archive& archive, Grid& grid, unsigned /*version*/) {
  archive & grid.space & grid.tile;
}

template <class Archive>
void serialize(Archive& archive, WorkerSetup& setup, unsigned /*version*/) {
  SweepSource& source = setup.source;
  archive & source.path & source.overrides & source.files & source.compared & source.also_stored &
      source.is_search;
  transfer(archive, source.sample);
  transfer(archive, source.fidelity);
  transfer(archive, source.seed);
  archive & setup.tiling.cells & setup.tiling.candidates & setup.threads & setup.has_heartbeat &
      setup.cell_seconds & setup.shard_folder;
}

template <class Archive>
void serialize(Archive& archive, Failure& failure, unsigned /*version*/) {
  archive & failure.cell & failure.message;
}

template <class Archive>
void serialize(Archive& archive, Task& task, unsigned /*version*/) {
  archive & task.item & task.is_listed & task.cells & task.failed & task.known & task.measured &
      task.is_isolated;
}

template <class Archive>
void serialize(Archive& archive, Place& place, unsigned /*version*/) {
  archive & place.offset & place.size & place.rank & place.checksum;
}

template <class Archive>
void serialize(Archive& archive, TaskResult& result, unsigned /*version*/) {
  archive & result.item & result.record & result.error & result.has_crashed;
  transfer(archive, result.place);
}

template <class Archive>
void serialize(Archive& archive, RunEnding& ending, unsigned /*version*/) {
  archive & ending.is_finished & ending.error & ending.is_bad_input;
}

template <class Contents>
Buffer pack(const Contents& message) {
  std::stringbuf stream;
  boost::archive::binary_oarchive(stream, bare) << message;
  const std::string_view bytes = stream.view();
  return {bytes.begin(), bytes.end()};
}

template <class Contents>
Contents unpack(const Buffer& bytes) {
  std::stringbuf stream(std::string(bytes.begin(), bytes.end()));
  Contents message;
  boost::archive::binary_iarchive(stream, bare) >> message;
  return message;
}

template Buffer pack(const WorkerSetup&);
template Buffer pack(const Task&);
template Buffer pack(const TaskResult&);
template WorkerSetup unpack(const Buffer&);
template Task unpack(const Buffer&);
template TaskResult unpack(const Buffer&);
template Buffer pack(const RunEnding&);
template RunEnding unpack(const Buffer&);

}  // namespace isopleth
