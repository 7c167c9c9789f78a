isopleth_library(worker
  SOURCES child_process.cpp communicator.cpp comparison.cpp cube_arguments.cpp cube_layout.cpp
          isolation.cpp messages.cpp mpi_channel.cpp ranks.cpp task_handler.cpp
          thread_transport.cpp worker.cpp
  PUBLIC isopleth::sweeps isopleth::hdf5_schema Threads::Threads
  PRIVATE MPI::MPI_CXX Boost::serialization)
