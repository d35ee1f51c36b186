/* A kernel module's file is not linked: where its instructions lead is in its relocations. */
#pragma once

#include "analyze/annot/listing.h"

/* Corrects the targets within .text, and names the others, whose address becomes 0. */
void pp_listing_relocate(struct pp_listing *listing, struct pp_defs *defs);
