#include "choose.h"

#include "base/parse.h"
#include "names.h"
#include "stream/function_name.h"

enum {
	SUGGESTIONS = 4
};

struct chooser {
	struct report *report;
	const struct pp_code_profile *profile;
	struct pp_lister *lister;
	const struct choice *choice;
	struct pp_notes *notes;
	struct messages *failures;
};

void messages_free(struct messages *messages)
{
	for (size_t i = 0; i < messages->list.count; i++)
		free(messages->list.items[i]);
	PP_VEC_FREE(&messages->list);
}

bool is_in_chosen_dsos(const struct pp_defs *defs, const struct pp_hot_function *function,
		       const struct choice *choice)
{
	const struct pp_module module = pp_location_module(defs, function->start);
	const struct pp_strings *dsos = &choice->dsos;

	for (size_t i = 0; i < dsos->list.count; i++)
		if (!strcmp(dsos->list.items[i], pp_string(defs, module.name)) ||
		    !strcmp(dsos->list.items[i], pp_string(defs, module.path)))
			return true;
	return !dsos->list.count;
}

static int list(const struct chooser *chooser, const struct pp_hot_function *function,
		struct pp_error *error)
{
	struct pp_listing listing;

	for (size_t i = 0; chooser->choice->names.list.count && i < chooser->report->listings.count;
	     i++)
		if (chooser->report->listings.items[i].function == function)
			return 0;
	if (pp_list_function(chooser->lister, function, &listing, chooser->notes, error) < 0)
		return -1;
	if (chooser->report->view == VIEW_SOURCE && !listing.lines.items[0].line) {
		pp_error_set(
			error,
			"%s has no line information for it; build with -g, or install its debug file",
			pp_string(listing.defs, listing.module.name));
		pp_listing_free(&listing);
		return -1;
	}
	PP_VEC_PUSH(&chooser->report->listings, listing);
	return 0;
}

/* Whether `name` holds the typed word, or it or its unqualified stem is one typing slip away. */
static bool is_near(const char *typed, const char *name)
{
	char *stem = without_templates(name, "");

	stem[strcspn(stem, ".@")] = '\0';

	const char *last = strrchr(stem, ':');
	struct pp_suggestion suggestion = { .typed = typed };

	pp_suggestion_offer(&suggestion, name);
	pp_suggestion_offer(&suggestion, stem);
	if (last)
		pp_suggestion_offer(&suggestion, last + 1);
	free(stem);
	return suggestion.best || strcasestr(name, typed);
}

static void fail_unknown(const struct chooser *chooser, const char *typed)
{
	const struct pp_code_profile *profile = chooser->profile;
	struct pp_pool offered = { 0 };
	struct pp_buf text = { 0 };

	pp_buf_printf(&text, "no function '%s' has samples%s", typed,
		      chooser->choice->dsos.list.count ? " in that file" : "");
	for (size_t i = 0; i < profile->functions.count && offered.strings.count < SUGGESTIONS;
	     i++) {
		const char *name =
			pp_string(&profile->defs, profile->functions.items[i].symbol.name);

		if (is_in_chosen_dsos(&profile->defs, &profile->functions.items[i],
				      chooser->choice) &&
		    is_near(typed, name) && pp_pool_add(&offered, name))
			pp_buf_printf(&text, "%s'%s'",
				      offered.strings.count == 1 ? "; did you mean " : " or ",
				      name);
	}
	pp_buf_text(&text,
		    offered.strings.count ? "?" : "; histo --sort sym lists those that have");
	PP_VEC_PUSH(&chooser->failures->list, pp_strdup(pp_buf_c_string(&text)));
	pp_buf_free(&text);
	pp_pool_free(&offered);
}

static bool list_named(const struct chooser *chooser, const char *typed)
{
	const struct pp_code_profile *profile = chooser->profile;
	struct pp_error error;
	bool found = false;

	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct pp_hot_function *function = &profile->functions.items[i];

		if (!pp_symbol_matches(&profile->defs, function->symbol, typed) ||
		    !is_in_chosen_dsos(&profile->defs, function, chooser->choice))
			continue;
		found = true;
		if (list(chooser, function, &error) < 0)
			PP_VEC_PUSH(&chooser->failures->list,
				    pp_format("%s: %s", typed, error.text));
	}
	return found;
}

static bool is_hot_enough(const struct chooser *chooser, const struct pp_hot_function *function)
{
	for (size_t event = 0; event < chooser->profile->events.count; event++)
		if (function->costs[event].samples &&
		    percent_of(function->costs[event].period,
			       chooser->profile->events.items[event].total.period) >=
			    chooser->choice->percent_limit)
			return true;
	return false;
}

/* A function that cannot be listed gives its place to the next, and the note names the hottest. */
static void list_hottest(const struct chooser *chooser)
{
	const struct pp_code_profile *profile = chooser->profile;
	const uint64_t top = chooser->choice->top ? chooser->choice->top : UINT64_MAX;
	struct messages messages = { 0 };
	struct pp_pool reasons = { 0 };
	struct pp_error error;

	for (size_t i = 0; i < profile->functions.count && chooser->report->listings.count < top;
	     i++) {
		const struct pp_hot_function *function = &profile->functions.items[i];

		if (!is_in_chosen_dsos(&profile->defs, function, chooser->choice) ||
		    !is_hot_enough(chooser, function) || list(chooser, function, &error) == 0)
			continue;

		const size_t reason = pp_pool_intern(&reasons, pp_bytes_of(error.text));
		char **message = &PP_VEC_EXTEND(&messages.list, reason)[reason - 1];

		if (!*message)
			*message = pp_format("hot functions are left out, such as %s (%.2f%%): %s",
					     pp_string(&profile->defs, function->symbol.name),
					     percent_of(function->costs[0].period,
							profile->events.items[0].total.period),
					     error.text);
		pp_notes_addf(chooser->notes, PP_LEVEL_LOSS, "not-annotated", 1, "%s", *message);
	}
	if (!chooser->report->listings.count)
		PP_VEC_PUSH(&chooser->failures->list,
			    pp_strdup(!profile->functions.count
					      ? "no sample lies in a known function"
				      : reasons.strings.count
					      ? "no function could be listed"
					      : "no function passes --dsos and --percent-limit"));
	messages_free(&messages);
	pp_pool_free(&reasons);
}

void list_chosen(struct report *report, struct pp_lister *lister, const struct choice *choice,
		 struct pp_notes *notes, struct messages *failures)
{
	const struct chooser chooser = { report, report->profile, lister, choice, notes, failures };

	for (size_t i = 0; i < choice->names.list.count; i++) {
		const char *typed = choice->names.list.items[i];
		char *stub = pp_format("%s@plt", typed);

		if (!list_named(&chooser, typed) && !list_named(&chooser, stub))
			fail_unknown(&chooser, typed);
		free(stub);
	}
	if (!choice->names.list.count)
		list_hottest(&chooser);
}
