/*
 * The code of one process: the blocks that the emulator translated, and the mappings that the
 * stream has shown. A block is checked against those when it runs, and they are corrected then.
 * That one rule covers loading, unloading, JIT output and patches, whichever thread made them.
 */
#pragma once

#include "record/softpt/channel.h"
#include "record/softpt/output.h"
#include "stream/history/space.h"

/* A mapping of the guest's. */
struct pp_soft_origin {
	struct pp_soft_range range;
	const struct pp_soft_file *file; /* NULL if no ELF file has its bytes */
};

/* What a region of the stream's address space shows. */
struct pp_soft_source {
	uint32_t origin;
	uint64_t start;
	size_t image, image_size; /* in `images`; no size if it shows the origin's file */
};

struct pp_soft_code {
	PP_VEC(struct pp_soft_block) blocks; /* by number */
	uint32_t epoch;                      /* changes when blocks must be checked again */

	/* Private. */
	struct pp_soft_files *files;
	PP_VEC(struct pp_soft_origin) origins;
	uint32_t origin;
	PP_VEC(struct pp_soft_source) sources;
	PP_VEC(uint64_t) handlers;
	struct pp_space shown; /* a region's `mapping` is its place in `sources`, from 1 */
	struct pp_buf texts, images;
};

void pp_soft_code_init(struct pp_soft_code *code, struct pp_soft_files *files);

/* For a forked child. It shows its code afresh: the parent may change before the child starts. */
void pp_soft_code_copy(struct pp_soft_code *to, const struct pp_soft_code *from);
void pp_soft_code_deinit(struct pp_soft_code *code);

/* `file` is NULL for memory of no file. */
void pp_soft_code_set_origin(struct pp_soft_code *code, struct pp_soft_range range,
			     const struct pp_soft_file *file);

/* False if the message is malformed. */
PP_CHECKED bool pp_soft_code_add_block(struct pp_soft_code *code,
				       const struct pp_soft_message *message,
				       struct pp_bytes payload);

void pp_soft_code_add_handler(struct pp_soft_code *code, uint64_t address);
bool pp_soft_code_is_handler(const struct pp_soft_code *code, uint64_t address);

/* The size of each of its instructions. */
static inline const uint8_t *pp_soft_code_sizes(const struct pp_soft_code *code,
						const struct pp_soft_block *block)
{
	return code->texts.data + block->text;
}

/* What the stream shows at an address. False if nothing. */
bool pp_soft_code_mapping(const struct pp_soft_code *code, uint64_t address,
			  struct pp_soft_mapping *mapping);

/* Whether showing a block might change what is shown of other code. */
bool pp_soft_code_displaces(const struct pp_soft_code *code, const struct pp_soft_block *block);

/* The first `count` instructions of a block, as a block. */
struct pp_soft_block pp_soft_code_prefix(const struct pp_soft_code *code,
					 const struct pp_soft_block *block, size_t count);

/* Whether the stream shows the block's code. If so, the block joins the epoch. */
bool pp_soft_code_check(struct pp_soft_code *code, struct pp_soft_block *block);

/* Makes it so. */
void pp_soft_code_show(struct pp_soft_code *code, const struct pp_soft_block *block,
		       struct pp_soft_output *output, const struct pp_soft_task *task);
