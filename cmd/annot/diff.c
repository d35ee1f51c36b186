#include "diff.h"

#include "analyze/compare/align.h"
#include "analyze/compare/names.h"
#include "stream/function_name.h"

#include <math.h>

struct pairs {
	PP_VEC(struct function_diff) list;
};

/* What two functions must agree in to be one, from the surest down. */
enum likeness {
	NAME_AND_MODULE,
	NAME,
	STEM,
	UNQUALIFIED_NAME,
	SIZE,
	LIKENESS_END,
};

static uint64_t hash_text(const char *text)
{
	return pp_hash_bytes(pp_bytes_of(text));
}

static uint64_t signature(const struct pp_code_profile *profile,
			  const struct pp_hot_function *function, enum likeness likeness)
{
	const char *name = pp_string(&profile->defs, function->symbol.name),
		   *module = pp_string(&profile->defs,
				       pp_location_module(&profile->defs, function->start).name);

	if (likeness == SIZE)
		return pp_hash_mix(hash_text(module), function->symbol.size);
	if (likeness <= NAME)
		return pp_hash_mix(hash_text(name), likeness == NAME ? 0 : hash_text(module));

	char *cut = likeness == STEM ? pp_name_without_clone(name) : pp_name_unqualified(name);
	const uint64_t hash = hash_text(cut);

	free(cut);
	return hash;
}

/* Every function of either build is in one pair. The hottest of a signature go together. */
static void pair_functions(const struct diff *diff, struct pairs *pairs)
{
	const struct pp_code_profile *base = diff->sides[PP_BASE].profile,
				     *next = diff->sides[PP_NEW].profile;
	bool *taken = pp_alloc(base->functions.count, sizeof(*taken));

	for (size_t i = 0; i < next->functions.count; i++)
		PP_VEC_PUSH(&pairs->list, (struct function_diff){
						  .function[PP_NEW] = &next->functions.items[i] });
	for (enum likeness likeness = 0; likeness < LIKENESS_END; likeness++) {
		struct pp_map free_ones = { 0 };

		for (size_t i = base->functions.count; i-- > 0;)
			if (!taken[i])
				*pp_map_at(&free_ones,
					   signature(base, &base->functions.items[i], likeness),
					   0) = 1 + i;
		for (size_t i = 0; i < pairs->list.count; i++) {
			struct function_diff *pair = &pairs->list.items[i];
			const uint64_t found =
				pair->function[PP_BASE]
					? 0
					: pp_map_get(
						  &free_ones,
						  signature(next, pair->function[PP_NEW], likeness),
						  0);

			if (found && !taken[found - 1]) {
				taken[found - 1] = true;
				pair->function[PP_BASE] = &base->functions.items[found - 1];
			}
		}
		pp_map_free(&free_ones);
	}
	for (size_t i = 0; i < base->functions.count; i++)
		if (!taken[i])
			PP_VEC_PUSH(&pairs->list,
				    (struct function_diff){ .function[PP_BASE] =
								    &base->functions.items[i] });
	free(taken);
}

/* In the new build's order, with what is gone after the row that it followed. */
static void interleave(struct diff_rows *rows, const size_t *partners, size_t base_count,
		       size_t new_count)
{
	size_t *bases = pp_alloc(new_count, sizeof(*bases)); /* 1 + the partner */

	for (size_t i = 0; i < base_count; i++)
		if (partners[i] != PP_UNMATCHED)
			bases[partners[i]] = 1 + i;
	for (size_t next = 0; next <= new_count; next++) {
		const size_t first = !next ? 0 : bases[next - 1] ? bases[next - 1] : base_count;

		for (size_t gone = first; gone < base_count && partners[gone] == PP_UNMATCHED;
		     gone++)
			PP_VEC_PUSH(&rows->list, (struct diff_row){ { gone, PP_UNMATCHED } });
		if (next < new_count)
			PP_VEC_PUSH(&rows->list, (struct diff_row){ { bases[next] ? bases[next] - 1
										  : PP_UNMATCHED,
								      next } });
	}
	free(bases);
}

/* The caller frees. */
static struct pp_aligned_line *describe_lines(const struct pp_listing *listing, size_t event)
{
	struct pp_aligned_line *lines = pp_alloc(listing->lines.count, sizeof(*lines));
	struct pp_map index = { 0 };

	for (size_t i = 0; i < listing->lines.count; i++) {
		const struct pp_listed_line *line = &listing->lines.items[i];

		lines[i] =
			(struct pp_aligned_line){ .unit = !line->line,
						  .file = line->file_rank,
						  .line = line->line,
						  .cost = (double)line->tally.costs[event].period,
						  .tag = i };
		*pp_map_at(&index, line->file, line->line) = 1 + i;
	}
	for (size_t i = 0; i < listing->insns.count; i++) {
		for (pp_id id = listing->insns.items[i].frame; id;
		     id = pp_frame(listing->defs, id).outer) {
			const struct pp_frame frame = pp_frame(listing->defs, id);
			const uint64_t place = pp_map_get(&index, frame.file, frame.line);

			if (!place || !frame.line)
				continue;
			lines[place - 1].unit =
				frame.outer ? hash_text(pp_string(
						      listing->defs,
						      pp_symbol(listing->defs, frame.symbol).name))
					    : 0;
			lines[place - 1].function_line = frame.function_line;
			lines[place - 1].columns |= UINT64_C(1) << frame.column % 64;
		}
	}
	pp_map_free(&index);
	return lines;
}

static void match_lines(const struct diff *diff, struct function_diff *pair)
{
	const size_t base_count = pair->listing[PP_BASE].lines.count,
		     new_count = pair->listing[PP_NEW].lines.count;
	const struct diff_side *side = &diff->sides[PP_NEW];
	struct pp_aligned_line *base = describe_lines(&pair->listing[PP_BASE],
						      diff->sides[PP_BASE].event),
			       *next = describe_lines(&pair->listing[PP_NEW], side->event);
	size_t *partners = pp_alloc(base_count, sizeof(*partners));

	pp_align_lines(base, base_count, next, new_count,
		       side->profile->events.items[side->event].exact);
	for (size_t i = 0; i < base_count; i++)
		partners[base[i].tag] = base[i].partner;
	interleave(&pair->lines, partners, base_count, new_count);
	free(partners);
	free(base);
	free(next);
}

/* What instructions are compared by. */
struct insn_traits {
	uint64_t mnemonic, operands;
	size_t line; /* its row among the matched lines */
};

static struct insn_traits *describe_insns(const struct function_diff *pair, enum pp_side side)
{
	const struct pp_listing *listing = &pair->listing[side];
	struct insn_traits *traits = pp_alloc(listing->insns.count, sizeof(*traits));
	struct pp_map rows = { 0 };

	for (size_t i = 0; i < pair->lines.list.count; i++) {
		const size_t line = pair->lines.list.items[i].in[side];

		if (line != PP_UNMATCHED)
			*pp_map_at(&rows, listing->lines.items[line].file,
				   listing->lines.items[line].line) = 1 + i;
	}
	for (size_t i = 0; i < listing->insns.count; i++) {
		const struct pp_listed_insn *listed = &listing->insns.items[i];
		const struct pp_frame frame = pp_frame(listing->defs, listed->frame);
		/* The distance to a target changes with any edit. */
		const char *operands =
			listed->insn.has_target
				? pp_string(listing->defs, listed->target_name)
				: pp_disasm_text(&listing->disassembly, listed->insn.operands);

		traits[i] = (struct insn_traits){
			hash_text(pp_disasm_text(&listing->disassembly, listed->insn.mnemonic)),
			hash_text(operands), pp_map_get(&rows, frame.file, frame.line)
		};
	}
	pp_map_free(&rows);
	return traits;
}

static double score_insns(const void *context, size_t base, size_t next)
{
	struct insn_traits *const *traits = context;
	const struct insn_traits a = traits[PP_BASE][base], b = traits[PP_NEW][next];

	return a.mnemonic == b.mnemonic ? 1 + (a.operands == b.operands) + (a.line == b.line) : 0;
}

static int64_t shift_of_insns(const void *context, size_t base, size_t next)
{
	(void)context;
	return (int64_t)next - (int64_t)base;
}

static void match_insns(struct function_diff *pair)
{
	const size_t base_count = pair->listing[PP_BASE].insns.count,
		     new_count = pair->listing[PP_NEW].insns.count;
	struct insn_traits *traits[PP_SIDES] = { describe_insns(pair, PP_BASE),
						 describe_insns(pair, PP_NEW) };
	size_t *partners = pp_alloc(base_count, sizeof(*partners));

	pp_align(&(struct pp_alignment){ base_count, new_count, score_insns, shift_of_insns, traits,
					 0.5 },
		 partners);
	interleave(&pair->insns, partners, base_count, new_count);
	free(partners);
	free(traits[PP_BASE]);
	free(traits[PP_NEW]);
}

static void free_pair(struct function_diff *pair)
{
	pp_listing_free(&pair->listing[PP_BASE]);
	pp_listing_free(&pair->listing[PP_NEW]);
	PP_VEC_FREE(&pair->lines.list);
	PP_VEC_FREE(&pair->insns.list);
}

static int list_pair(struct diff *diff, struct function_diff pair, struct pp_notes *notes,
		     struct pp_error *error)
{
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		struct pp_listing listing;

		if (!pair.function[side])
			continue;
		if (pp_list_function(diff->sides[side].lister, pair.function[side], &listing, notes,
				     error) < 0) {
			free_pair(&pair);
			return pp_fail(error, "%s%s: %s", diff_function_name(diff, &pair, side),
				       side == PP_BASE ? " in the base" : "", error->text);
		}
		pair.listing[side] = listing;
	}
	match_lines(diff, &pair);
	match_insns(&pair);
	PP_VEC_PUSH(&diff->functions, pair);
	return 0;
}

static double change_of(const struct diff *diff, const struct function_diff *pair)
{
	return fabs((double)diff_function_cost(diff, pair, PP_NEW) -
		    (double)diff_function_cost(diff, pair, PP_BASE));
}

static int compare_changes(const void *a, const void *b, void *diff)
{
	const struct function_diff *first = a, *second = b;
	const int order = PP_COMPARE(change_of(diff, second), change_of(diff, first));

	return order ? order
		     : strcmp(diff_function_name(diff, first,
						 first->function[PP_NEW] ? PP_NEW : PP_BASE),
			      diff_function_name(diff, second,
						 second->function[PP_NEW] ? PP_NEW : PP_BASE));
}

/* `typed` is a function's name, or NULL for any. */
static bool is_chosen(const struct diff *diff, const struct function_diff *pair,
		      const struct choice *choice, const char *typed)
{
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		const struct pp_code_profile *profile = diff->sides[side].profile;
		const struct pp_hot_function *function = pair->function[side];

		if (function && is_in_chosen_dsos(&profile->defs, function, choice) &&
		    (typed ? pp_symbol_matches(&profile->defs, function->symbol, typed)
			   : percent_of(
				     diff_function_cost(diff, pair, side),
				     profile->events.items[diff->sides[side].event].total.period) >=
				     choice->percent_limit))
			return true;
	}
	return false;
}

static void list_named(struct diff *diff, const struct pairs *pairs, const struct choice *choice,
		       struct pp_notes *notes, struct messages *failures)
{
	bool *listed = pp_alloc(pairs->list.count, sizeof(*listed));
	struct pp_error error;

	for (size_t n = 0; n < choice->names.list.count; n++) {
		bool found = false;

		for (size_t i = 0; i < pairs->list.count; i++) {
			if (!is_chosen(diff, &pairs->list.items[i], choice,
				       choice->names.list.items[n]))
				continue;
			if (!listed[i] && list_pair(diff, pairs->list.items[i], notes, &error) < 0)
				PP_VEC_PUSH(&failures->list, pp_strdup(error.text));
			found = listed[i] = true;
		}
		if (!found)
			PP_VEC_PUSH(
				&failures->list,
				pp_format(
					"no function '%s' has samples in either build; histo-diff lists those that have",
					choice->names.list.items[n]));
	}
	free(listed);
}

/* If the function that changed most cannot be listed, the others would mislead. */
static void list_changed(struct diff *diff, const struct pairs *pairs, const struct choice *choice,
			 struct pp_notes *notes, struct messages *failures)
{
	struct pp_error error;

	for (size_t i = 0; i < pairs->list.count && change_of(diff, &pairs->list.items[i]) > 0 &&
			   (!choice->top || diff->functions.count < choice->top);
	     i++) {
		if (!is_chosen(diff, &pairs->list.items[i], choice, NULL) ||
		    list_pair(diff, pairs->list.items[i], notes, &error) == 0)
			continue;
		if (!diff->functions.count && !failures->list.count)
			PP_VEC_PUSH(&failures->list, pp_strdup(error.text));
		else
			pp_notes_addf(notes, PP_LEVEL_LOSS, "not-annotated", 1,
				      "changed functions are left out for want of code");
	}
	if (!diff->functions.count && !failures->list.count)
		pp_notes_addf(notes, PP_LEVEL_INFO, "no-change", 0,
			      "no function's cost has changed");
}

void diff_make(struct diff *diff, const struct choice *choice, struct pp_notes *notes,
	       struct messages *failures)
{
	struct diff_side *base = &diff->sides[PP_BASE];
	const char *event = diff->sides[PP_NEW].profile->events.items[0].name;
	struct pairs pairs = { 0 };

	while (base->event < base->profile->events.count &&
	       strcmp(base->profile->events.items[base->event].name, event) != 0)
		base->event++;
	if (base->event == base->profile->events.count) {
		PP_VEC_PUSH(&failures->list,
			    pp_format("the base has no samples of '%s'; record both with one event",
				      event));
		return;
	}
	pair_functions(diff, &pairs);
	if (pairs.list.count)
		qsort_r(pairs.list.items, pairs.list.count, sizeof(*pairs.list.items),
			compare_changes, diff);
	(choice->names.list.count ? list_named : list_changed)(diff, &pairs, choice, notes,
							       failures);
	PP_VEC_FREE(&pairs.list);
}

void diff_free(struct diff *diff)
{
	for (size_t i = 0; i < diff->functions.count; i++)
		free_pair(&diff->functions.items[i]);
	PP_VEC_FREE(&diff->functions);
}
