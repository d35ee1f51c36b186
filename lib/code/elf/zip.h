/*
 * Libraries that are stored whole in a zip file, and mapped from there, as Android does. The path
 * of one is ARCHIVE!/MEMBER. Archives of 4 GiB and more are not read.
 */
#pragma once

#include "code/elf/file.h"

#define PP_ZIP_SEPARATOR "!/"

struct pp_zip_member {
	struct pp_bytes name, bytes; /* in the archive */
};

/* The uncompressed member with this name, or if that is NULL, the one that holds an offset. */
PP_CHECKED bool pp_zip_find(struct pp_bytes archive, const char *name, uint64_t offset,
			    struct pp_zip_member *member);

/* As pp_elf_open(), for the path of a member. It has the inode and the time of its archive. */
struct pp_elf *pp_elf_open_member(const char *path, struct pp_error *error);

/* The path of the member at an offset, which the caller frees, and where it starts; or NULL. */
char *pp_zip_member_path(const char *archive, uint64_t offset, uint64_t *start);
