/* Tells which modules a stream has hit, and has their files sent ahead of what needs them. */
#pragma once

#include "analyze/embed/packer.h"

struct pp_embedder;

/* Borrows `defs`. */
struct pp_embedder *pp_embedder_create(const struct pp_defs *defs,
				       const struct pp_embed_options *options);
void pp_embedder_destroy(struct pp_embedder *embedder);

/*
 * Show it every item, parsed, before that is written. `written` is as in struct pp_origin. What
 * cannot be embedded goes to `notes`.
 */
void pp_embedder_feed(struct pp_embedder *embedder, const struct pp_item *item, uint64_t written,
		      struct pp_notes *notes);
