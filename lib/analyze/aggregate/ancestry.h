/*
 * Compares chains on their way up to the root, in time that hardly grows with their depth.
 * Stretches of labels are known by a polynomial hash of 61 bits.
 */
#pragma once

#include "analyze/aggregate/chains.h"

struct pp_ancestry;

/* Borrows the tree's nodes, and `labels`, which is by step. */
struct pp_ancestry *pp_ancestry_create(const struct pp_chain_tree *tree, const pp_key *labels);
void pp_ancestry_destroy(struct pp_ancestry *ancestry);

/* The node so many steps above another, which must be that deep below its root. */
uint32_t pp_ancestor(const struct pp_ancestry *ancestry, uint32_t node, uint32_t steps);

/* For how many steps two chains have the same labels, from these nodes up. */
uint32_t pp_shared_steps(const struct pp_ancestry *ancestry, uint32_t first, uint32_t second);
