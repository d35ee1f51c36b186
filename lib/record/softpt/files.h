/* The ELF files that traced code was mapped from. */
#pragma once

#include "base/buf.h"

struct pp_soft_file {
	char *path;
	uint64_t inode, mtime;
	struct pp_buf build_id;
	struct pp_buf image; /* only of the vDSO, which is on no disk */
};

/* All zero is empty. */
struct pp_soft_files {
	PP_VEC(struct pp_soft_file *) list;
	const struct pp_soft_file *open; /* the one that `fd` belongs to */
	int fd;
	struct pp_soft_page *pages; /* some that were read */
};

void pp_soft_files_free(struct pp_soft_files *files);

/* NULL unless the path still leads to an ELF file with that inode. */
const struct pp_soft_file *pp_soft_files_find(struct pp_soft_files *files, const char *path,
					      uint64_t inode);

/* NULL if the image is empty. */
const struct pp_soft_file *pp_soft_files_vdso(struct pp_soft_files *files, struct pp_bytes image);

/* Whether a file has these bytes at an offset. */
bool pp_soft_file_holds(struct pp_soft_files *files, const struct pp_soft_file *file,
			uint64_t offset, struct pp_bytes bytes);
