/* Telling the files that are safe to read from those that a path in a recording could also name. */
#pragma once

#include <stdbool.h>

/*
 * Whether something is at `path` that is not stored data: a FIFO, a device, a socket, or one of the
 * kernel's own files, which may be endless or act when they are read.
 */
bool pp_is_special_file(const char *path);
