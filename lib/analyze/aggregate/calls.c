#include "analyze/aggregate/calls.h"

#include "stream/function_name.h"

/* Chains lie far apart in memory, so each is fetched this many turns before it is read. */
enum {
	LOOKAHEAD = 24
};

/* A position in a chain. */
struct passage {
	uint32_t chain, position;
};

struct passages {
	PP_VEC(struct passage) list;
};

/* A chain on its way through a tree. */
struct walker {
	const uint32_t *step;
	uint32_t left;    /* steps, with this one */
	uint32_t sibling; /* the index of the node that the step is in */
	struct pp_weight weight;
};

/* A node yet to be written, and the walkers that go on from it. */
struct branch {
	struct pp_call_node node;
	struct walker *walkers;
	size_t count;
};

struct pp_forest {
	const struct pp_histogram *histogram;
	struct pp_tree_options options;
	PP_VEC(struct passages) by_bucket;
	pp_key *labels;  /* by step */
	uint32_t *slots; /* by label: 1 + its index among the siblings at hand, or 0 */
	PP_VEC(struct branch) siblings, agenda;
};

static void add_passage(struct pp_forest *forest, uint32_t bucket, size_t chain, size_t position)
{
	if (bucket >= forest->by_bucket.count)
		PP_VEC_EXTEND(&forest->by_bucket, (size_t)bucket + 1);
	PP_VEC_PUSH(&forest->by_bucket.items[bucket].list,
		    (struct passage){ (uint32_t)chain, (uint32_t)position });
}

/* The buckets that the steps of chains fall in. */
struct resolver {
	struct pp_histogram *histogram;
	struct pp_buckets contexts;
	uint32_t context; /* from 1 */
	pp_key *keys;
	struct resolved {
		uint32_t context, bucket;
	} * by_step;
};

static void enter_chain(struct resolver *resolver, const struct pp_chain *chain)
{
	const struct pp_histogram *histogram = resolver->histogram;

	memcpy(resolver->keys, histogram->buckets.list.items[chain->bucket].keys,
	       histogram->buckets.width * sizeof(pp_key));
	pp_step_apply(&histogram->places, 0, resolver->keys);
	resolver->context = 1 + pp_buckets_index(&resolver->contexts, resolver->keys);
}

static uint32_t resolve(struct resolver *resolver, uint32_t step)
{
	struct resolved *resolved = &resolver->by_step[step];

	if (resolved->context != resolver->context) {
		pp_step_apply(&resolver->histogram->places, step, resolver->keys);
		*resolved = (struct resolved){ resolver->context,
					       pp_buckets_index(&resolver->histogram->buckets,
								resolver->keys) };
	}
	return resolved->bucket;
}

/* A forest, if given, learns where each chain first meets each bucket on its way. */
static void sum_children(struct pp_histogram *histogram, struct pp_forest *forest)
{
	struct resolver resolver = {
		.histogram = histogram,
		.contexts.width = histogram->buckets.width,
		.keys = pp_alloc(histogram->buckets.width, sizeof(pp_key)),
		.by_step = pp_alloc(pp_pool_end(&histogram->places.steps), sizeof(struct resolved)),
	};
	PP_VEC(size_t) last_chain = { 0 }; /* by bucket, from 1 */

	for (size_t i = 0; i < histogram->buckets.list.count; i++)
		histogram->buckets.list.items[i].children = (struct pp_weight){ 0 };
	for (size_t i = 0; i < histogram->chains.list.count; i++) {
		const struct pp_chain *chain = &histogram->chains.list.items[i];

		enter_chain(&resolver, chain);
		for (size_t k = 0; k < chain->steps.count; k++) {
			const size_t position =
				forest && forest->options.top_down ? chain->steps.count - 1 - k : k;
			const uint32_t bucket = resolve(&resolver, chain->steps.ids[position]);

			if (bucket >= last_chain.count)
				PP_VEC_EXTEND(&last_chain, (size_t)bucket + 1);
			if (last_chain.items[bucket] == i + 1)
				continue;
			last_chain.items[bucket] = i + 1;
			pp_weight_add(&histogram->buckets.list.items[bucket].children,
				      chain->weight);
			if (forest)
				add_passage(forest, bucket, i, position);
		}
	}
	PP_VEC_FREE(&last_chain);
	pp_buckets_free(&resolver.contexts);
	free(resolver.keys);
	free(resolver.by_step);
}

void pp_sum_children(struct pp_histogram *histogram)
{
	sum_children(histogram, NULL);
}

struct pp_forest *pp_forest_create(struct pp_histogram *histogram,
				   const struct pp_tree_options *options)
{
	const struct pp_places *places = &histogram->places;
	struct pp_forest *forest = pp_alloc(1, sizeof(*forest));

	forest->histogram = histogram;
	forest->options = *options;
	forest->labels = pp_alloc(pp_pool_end(&places->steps), sizeof(*forest->labels));
	forest->slots = pp_alloc(pp_pool_end(&places->values->pool), sizeof(*forest->slots));
	for (uint32_t step = 1; step < pp_pool_end(&places->steps); step++)
		forest->labels[step] = pp_step_label(places, step);
	if (options->inclusive)
		sum_children(histogram, forest);
	for (size_t i = 0; !options->inclusive && i < histogram->chains.list.count; i++) {
		const struct pp_chain *chain = &histogram->chains.list.items[i];

		add_passage(forest, chain->bucket, i,
			    options->top_down ? chain->steps.count - 1 : 0);
	}
	PP_VEC_EXTEND(&forest->by_bucket, histogram->buckets.list.count);
	return forest;
}

void pp_forest_destroy(struct pp_forest *forest)
{
	if (!forest)
		return;
	for (size_t i = 0; i < forest->by_bucket.count; i++)
		PP_VEC_FREE(&forest->by_bucket.items[i].list);
	PP_VEC_FREE(&forest->by_bucket);
	PP_VEC_FREE(&forest->siblings);
	PP_VEC_FREE(&forest->agenda);
	free(forest->labels);
	free(forest->slots);
	free(forest);
}

/* The lightest first, as the agenda is worked from its end. */
static int compare_branches(const void *left, const void *right, void *values)
{
	const struct pp_call_node *a = left, *b = right;

	if (a->weight.period != b->weight.period)
		return PP_COMPARE(a->weight.period, b->weight.period);
	return pp_values_compare(values, &b->label, &a->label, 1);
}

static void weigh_siblings(struct pp_forest *forest, const struct branch *parent)
{
	forest->siblings.count = 0;
	for (size_t i = 0; i < parent->count; i++) {
		struct walker *walker = &parent->walkers[i];
		const pp_key label = forest->labels[*walker->step];

		if (i + LOOKAHEAD < parent->count)
			__builtin_prefetch(walker[LOOKAHEAD].step);

		if (!forest->slots[label]) {
			PP_VEC_PUSH(&forest->siblings, (struct branch){ .node.label = label });
			forest->slots[label] = (uint32_t)forest->siblings.count;
		}

		walker->sibling = forest->slots[label] - 1;

		struct branch *sibling = &forest->siblings.items[walker->sibling];

		pp_weight_add(&sibling->node.weight, walker->weight);
		sibling->count += walker->left > 1;
	}
}

/* Moves each walker one step on, into its sibling if that is kept. */
static void hand_on_walkers(struct pp_forest *forest, const struct branch *parent)
{
	for (size_t i = 0; i < parent->count; i++) {
		struct walker walker = parent->walkers[i];
		struct branch *sibling = &forest->siblings.items[walker.sibling];

		if (!sibling->walkers || !--walker.left)
			continue;
		walker.step += forest->options.top_down ? -1 : 1;
		sibling->walkers[sibling->count++] = walker;
	}
}

/* Puts the children that are heavy enough on the agenda, and frees the parent's walkers. */
static void split(struct pp_forest *forest, const struct branch *parent, uint32_t depth,
		  uint64_t total)
{
	const size_t first = forest->agenda.count;

	weigh_siblings(forest, parent);
	for (size_t i = 0; i < forest->siblings.count; i++) {
		struct branch *sibling = &forest->siblings.items[i];

		sibling->node.depth = depth;
		sibling->node.percent =
			pp_percent(sibling->node.weight.period,
				   forest->options.relative ? parent->node.weight.period : total);
		if (sibling->node.percent >= forest->options.threshold)
			sibling->walkers = pp_realloc(NULL, sibling->count, sizeof(struct walker));
		sibling->count = 0;
	}
	hand_on_walkers(forest, parent);
	free(parent->walkers);
	for (size_t i = 0; i < forest->siblings.count; i++) {
		forest->slots[forest->siblings.items[i].node.label] = 0;
		if (forest->siblings.items[i].walkers)
			PP_VEC_PUSH(&forest->agenda, forest->siblings.items[i]);
	}
	if (forest->agenda.count == first)
		return;
	qsort_r(forest->agenda.items + first, forest->agenda.count - first, sizeof(struct branch),
		compare_branches, forest->histogram->places.values);
	forest->agenda.items[first].node.last = true;
	forest->agenda.items[forest->agenda.count - 1].node.first = true;
}

void pp_forest_tree(struct pp_forest *forest, size_t bucket, uint64_t total,
		    struct pp_call_tree *tree)
{
	const struct pp_bucket *sums = &forest->histogram->buckets.list.items[bucket];
	const struct passages *passages = &forest->by_bucket.items[bucket];
	struct branch branch = { .node.weight =
					 forest->options.inclusive ? sums->children : sums->self,
				 .count = passages->list.count };

	tree->nodes.count = 0;
	if (!forest->options.relative &&
	    pp_percent(branch.node.weight.period, total) < forest->options.threshold)
		return;
	branch.walkers = pp_realloc(NULL, branch.count, sizeof(struct walker));
	for (size_t i = 0; i < branch.count; i++) {
		const struct passage passage = passages->list.items[i];
		const struct pp_chain *chain = &forest->histogram->chains.list.items[passage.chain];

		if (i + LOOKAHEAD < branch.count)
			__builtin_prefetch(
				&forest->histogram->chains.list
					 .items[passages->list.items[i + LOOKAHEAD].chain]);
		branch.walkers[i] = (struct walker){
			.step = chain->steps.ids + passage.position,
			.left = forest->options.top_down
					? passage.position + 1
					: (uint32_t)chain->steps.count - passage.position,
			.weight = chain->weight,
		};
	}
	split(forest, &branch, 0, total);
	while (forest->agenda.count) {
		branch = forest->agenda.items[--forest->agenda.count];
		PP_VEC_PUSH(&tree->nodes, branch.node);
		split(forest, &branch, branch.node.depth + 1, total);
	}
}

static const char *label_text(const struct pp_places *places, uint32_t step)
{
	return (const char *)pp_values_get(places->values, pp_step_label(places, step)).text.data;
}

static bool is_named(const struct pp_places *places, uint32_t step, const char *pattern)
{
	const char *label = label_text(places, step), *inlined = strstr(label, PP_INLINED);
	char *name = pp_strndup(label, inlined ? (size_t)(inlined - label) : SIZE_MAX);
	const bool named = !strcmp(label, pattern) || pp_name_matches(pattern, name, NULL);

	free(name);
	return named;
}

/* As in every table, a sample is the own cost of the function that the symbol table has. */
static size_t own_position(const struct pp_places *places, const struct pp_chain *chain)
{
	size_t position = 0;

	while (position + 1 < chain->steps.count &&
	       strstr(label_text(places, chain->steps.ids[position]), PP_INLINED))
		position++;
	return position;
}

struct neighbourhood {
	const struct pp_histogram *histogram;
	struct pp_buckets *buckets;
	PP_VEC(const struct pp_chain *) last_chain; /* by bucket */
};

static void add_neighbour(struct neighbourhood *hood, const struct pp_chain *chain,
			  enum pp_relation relation, size_t position, bool ends)
{
	const pp_key keys[] = { relation, pp_step_label(&hood->histogram->places,
							chain->steps.ids[position]) };
	const uint32_t index = pp_buckets_index(hood->buckets, keys);

	PP_VEC_EXTEND(&hood->last_chain, (size_t)index + 1);
	if (hood->last_chain.items[index] != chain)
		pp_weight_add(&hood->buckets->list.items[index].children, chain->weight);
	hood->last_chain.items[index] = chain;
	if (ends)
		pp_weight_add(&hood->buckets->list.items[index].self, chain->weight);
}

void pp_sum_neighbours(const struct pp_histogram *histogram, const char *name,
		       struct pp_buckets *neighbours)
{
	const uint32_t step_end = pp_pool_end(&histogram->places.steps);
	bool *named = pp_alloc(step_end, sizeof(*named));
	struct neighbourhood hood = { histogram, neighbours };
	/* Labels have no linkage names, and parameters only where a function has overloads. */
	char *whole = pp_name_stem(name, true);
	char *bare = pp_strndup(whole, pp_name_length_before_parameters(whole));
	const bool signature = strcmp(whole, bare) != 0;

	neighbours->width = 2;
	for (uint32_t step = 1; step < step_end; step++)
		named[step] = is_named(&histogram->places, step, name) ||
			      (signature && (is_named(&histogram->places, step, whole) ||
					     !strcmp(label_text(&histogram->places, step), bare)));
	free(whole);
	free(bare);
	for (size_t i = 0; i < histogram->chains.list.count; i++) {
		const struct pp_chain *chain = &histogram->chains.list.items[i];

		for (size_t k = 0; k < chain->steps.count; k++) {
			if (!named[chain->steps.ids[k]])
				continue;

			const size_t own = own_position(&histogram->places, chain);

			add_neighbour(&hood, chain, PP_RELATION_SELF, k, k == own);
			if (k + 1 < chain->steps.count)
				add_neighbour(&hood, chain, PP_RELATION_CALLER, k + 1, k == own);
			if (k > 0)
				add_neighbour(&hood, chain, PP_RELATION_CALLEE, k - 1,
					      k - 1 == own);
		}
	}
	PP_VEC_FREE(&hood.last_chain);
	free(named);
}
