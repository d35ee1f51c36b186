/* Whole reads and writes. On failure each returns -1 and sets errno. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <sys/stat.h>

PP_CHECKED int pp_write_all(int fd, struct pp_bytes bytes);
PP_CHECKED int pp_write_at(int fd, struct pp_bytes bytes, uint64_t offset);

/* Appends `size` bytes from `offset` to `out`. A file that ends first gives ENODATA. */
PP_CHECKED int pp_read_at(int fd, struct pp_buf *out, size_t size, uint64_t offset);
PP_CHECKED int pp_read_into(int fd, uint8_t *room, size_t size, uint64_t offset);

/*
 * Opens a path that came from a recording. Anything but a regular file gives EINVAL, without
 * being opened: opening a FIFO blocks, and opening a device can act on it.
 */
PP_CHECKED int pp_open_regular(const char *path);

/* Maps such a file whole, to be read; `status` gives its size. NULL, with errno set, on failure. */
void *pp_map_file(const char *path, struct stat *status);

/* stat(), but "-" is stdin. */
PP_CHECKED int pp_stat_input(const char *path, struct stat *status);

/* Or a socket, as some shells use. */
bool pp_is_pipe(int fd);

/* Whether it is a FIFO, a device, a socket, or a file of the kernel's, which may never end. */
bool pp_is_special_file(const char *path);

/* Appends a whole regular file, such as one in /proc, to `out`. */
PP_CHECKED int pp_read_file(const char *path, struct pp_buf *out);

/* The number that a file in /proc or /sys holds, or `fallback`. */
int64_t pp_read_number(const char *path, int64_t fallback);

/* A private file without a name in $TMPDIR, or -1 and a message. */
PP_CHECKED int pp_open_temporary(struct pp_error *error);

/* Explains the errno of a failed write to such a file, and returns -1. */
int pp_fail_temporary(struct pp_error *error);

const char *pp_basename(const char *path);

/*
 * As a shell does: `name` itself if it has a slash; else the first executable file of that name in
 * $PATH, else the first of any kind, else NULL. The caller frees.
 */
char *pp_find_program(const char *name);
