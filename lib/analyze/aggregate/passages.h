/* Where the call chains pass through each bucket. For analyze/aggregate only. */
#pragma once

#include "analyze/aggregate/histogram.h"

/* `outer` is the nearest node above `node` that lies in the same bucket, or 0. */
typedef void pp_passage_visit(void *visitor, uint32_t bucket, uint32_t node, uint32_t outer);

/* Does what pp_sum_children() says. Unless `visit` is NULL, it sees each node, the outer first. */
void pp_find_passages(struct pp_histogram *histogram, const struct pp_chain_tree *tree,
		      pp_passage_visit *visit, void *visitor);
