isopleth_library(hdf5_schema
  SOURCES assemble.cpp chunk_codec.cpp chunk_reader.cpp cube.cpp cube_file.cpp cube_labels.cpp cube_writer.cpp
          forked_call.cpp h5.cpp huffman_code.cpp journal.cpp journal_format.cpp journal_reading.cpp layout.cpp
          plane_deflater.cpp shard.cpp
  PUBLIC isopleth::core Threads::Threads
  PRIVATE hdf5::hdf5 hdf5::hdf5_hl PkgConfig::libdeflate nlohmann_json::nlohmann_json)
