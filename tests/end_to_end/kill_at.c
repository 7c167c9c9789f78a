/* Preloaded, this kills the program at its Nth change to a file, where N is $KILL_AT. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void step(void) {
  static int steps;
  if (++steps == atoi(getenv("KILL_AT"))) raise(SIGKILL);
}

#define STEP_BEFORE(type, name, parameters, arguments)             \
  type name parameters {                                           \
    step();                                                        \
    return ((type(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
  }

/* Short writes, so that the kill also comes in the middle of a file. */
STEP_BEFORE(ssize_t, pwrite, (int file, const void* bytes, size_t size, off_t offset),
            (file, bytes, size > 2000 ? 2000 : size, offset))
STEP_BEFORE(int, fsync, (int file), (file))
STEP_BEFORE(int, fdatasync, (int file), (file))
STEP_BEFORE(int, rename, (const char* from, const char* to), (from, to))
STEP_BEFORE(int, remove, (const char* path), (path))
