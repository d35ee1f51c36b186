/* Finds the files of a module, and sends those that the stream lacks as rows of `files`. */
#pragma once

#include "code/elf/search.h"
#include "stream/item.h"

#define PP_NOTE_NOT_EMBEDDED "not-embedded"

enum pp_embed_level {
	PP_EMBED_NOTHING,
	PP_EMBED_CODE,  /* with symbols and unwinding tables */
	PP_EMBED_LINES, /* and DWARF */
};

struct pp_embed_options {
	struct pp_search_options search; /* its `embedded` has what the stream carries already */
	enum pp_embed_level level;
	void (*send)(void *context, struct pp_batch *files); /* it must clear the batch */
	void *context;
};

struct pp_packer;

/* Borrows `defs`. */
struct pp_packer *pp_packer_create(const struct pp_defs *defs,
				   const struct pp_embed_options *options);
void pp_packer_destroy(struct pp_packer *packer);

/* Call at each header. `written` is as in struct pp_origin. */
void pp_packer_begin(struct pp_packer *packer, const struct pp_meta *meta, uint64_t written);

/* Call at each end. */
void pp_packer_end(struct pp_packer *packer, struct pp_notes *notes);

/* Does nothing the second time. Says what is left out in `notes`, unless that is NULL. */
void pp_pack_module(struct pp_packer *packer, pp_id module, struct pp_notes *notes);
