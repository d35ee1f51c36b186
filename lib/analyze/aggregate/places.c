#include "analyze/aggregate/places.h"

void pp_places_free(struct pp_places *places)
{
	pp_pool_free(&places->steps);
	pp_pool_free(&places->places);
	pp_memo_free(&places->by_location);
}

void pp_step_apply(const struct pp_places *places, uint32_t step, pp_key *keys)
{
	const pp_key *own = pp_steps_in(&places->steps, step).ids;

	for (size_t i = 0; i < places->width; i++)
		if (places->dimensions[i].of_ip)
			keys[i] = step ? own[1 + i] : 0;
}

/* The text is left in `text`, which arrives empty. */
static struct pp_value function_name(const struct pp_defs *defs, pp_id id, struct pp_frame frame,
				     struct pp_buf *text)
{
	const struct pp_location location = pp_location(defs, id);
	const struct pp_symbol symbol = pp_symbol(defs, frame.symbol);
	struct pp_buf scratch = { 0 };
	uint64_t identity;

	if (frame.outer) {
		identity = pp_hash_mix(pp_hash_bytes(pp_dso_name(defs, location)),
				       pp_hash_bytes(pp_blob(defs, symbol.declared_in)));
		pp_buf_bytes(text,
			     symbol.name ? pp_blob(defs, symbol.name) : pp_bytes_of(PP_UNKNOWN));
		pp_buf_text(text, PP_INLINED);
	} else {
		const struct pp_value name = pp_project_sym(defs, id, &scratch);

		identity = name.number;
		pp_buf_bytes(text, name.text);
	}
	pp_buf_free(&scratch);
	return (struct pp_value){ PP_VALUE_TEXT, identity, pp_buf_view(text) };
}

static pp_key label_of(const struct pp_places *places, pp_id id, struct pp_frame frame)
{
	const struct pp_defs *defs = places->defs;
	const struct pp_location location = pp_location(defs, id);
	const struct pp_symbol symbol = pp_symbol(defs, frame.symbol);
	const bool has_address = id && location.role != PP_ROLE_TRUNCATED;
	const bool by_address = places->label == PP_LABEL_ADDRESS ||
				(places->label == PP_LABEL_SRCLINE && !frame.file);
	struct pp_buf text = { 0 };
	struct pp_value label = function_name(defs, id, frame, &text);

	if (has_address && (!location.frame || (by_address && !frame.outer && !symbol.size))) {
		text.size = symbol.name && !(symbol.flags & PP_SYMBOL_UNKNOWN) ? text.size : 0;
		pp_buf_printf(&text, "%s0x%jx", text.size ? " " : "", (uintmax_t)location.address);
	} else if (by_address && symbol.size) {
		pp_buf_printf(&text, "+0x%jx",
			      (uintmax_t)(pp_location_offset(defs, location) - symbol.offset));
	}
	if (places->label != PP_LABEL_FUNCTION && frame.file) {
		pp_buf_byte(&text, ' ');
		pp_add_srcline(&text, defs, frame);
	}
	label.text = pp_buf_view(&text);

	const pp_key key = pp_values_key(places->values, label);

	pp_buf_free(&text);
	return key;
}

static uint32_t add_step(struct pp_places *places, pp_id location, struct pp_frame frame)
{
	pp_key *tuple = pp_alloc(1 + places->width, sizeof(*tuple));
	struct pp_buf text = { 0 };

	if (places->label)
		tuple[0] = label_of(places, location, frame);
	for (size_t i = 0; i < places->width; i++) {
		struct pp_dimension *dimension = &places->dimensions[i];

		if (frame.outer && dimension->of_ip && dimension->field.project == pp_project_sym) {
			text.size = 0;
			tuple[1 + i] =
				pp_values_key(places->values,
					      function_name(places->defs, location, frame, &text));
		} else if (dimension->of_ip) {
			tuple[1 + i] = pp_dimension_key_of_location(dimension, location);
		}
	}

	const uint32_t step = pp_pool_intern(
		&places->steps,
		(struct pp_bytes){ (const uint8_t *)tuple, (1 + places->width) * sizeof(*tuple) });

	pp_buf_free(&text);
	free(tuple);
	return step;
}

enum pp_grain pp_places_grain(const struct pp_places *places)
{
	enum pp_grain grain = PP_GRAIN_WHOLE;

	for (size_t i = 0; i < places->width; i++) {
		const struct pp_dimension *dimension = &places->dimensions[i];
		const enum pp_grain own =
			dimension->field.project == pp_project_sym   ? PP_GRAIN_FUNCTION
			: dimension->field.project == pp_project_dso ? PP_GRAIN_MODULE
								     : PP_GRAIN_OTHER;

		if (dimension->of_ip)
			grain = PP_MAX(grain, own);
	}
	return grain;
}

/* Whether all the locations of one frame in one mapping have the same place. */
static bool go_by_frame(const struct pp_places *places)
{
	return pp_places_grain(places) <= PP_GRAIN_FUNCTION && places->label <= PP_LABEL_FUNCTION;
}

/* A trace defines the instructions of a function one after the other. */
static uint32_t place_of_neighbour(const struct pp_places *places, pp_id id)
{
	if (id < 2 || !go_by_frame(places))
		return 0;

	const struct pp_location location = pp_location(places->defs, id),
				 before = pp_location(places->defs, id - 1);

	return location.frame && location.frame == before.frame &&
			       location.mapping == before.mapping &&
			       location.cpumode == before.cpumode && location.role == before.role
		       ? pp_memo_get(&places->by_location, id - 1)
		       : 0;
}

static uint32_t add_place(struct pp_places *places, pp_id location)
{
	const struct pp_defs *defs = places->defs;
	const pp_id innermost = pp_location(defs, location).frame;
	struct pp_frame frame = places->label && !places->no_inline
					? pp_frame(defs, innermost)
					: pp_real_frame(defs, innermost);
	struct pp_buf steps = { 0 };

	for (;; frame = pp_frame(defs, frame.outer)) {
		const uint32_t step = add_step(places, location, frame);

		pp_buf_add(&steps, &step, sizeof(step));
		if (!frame.outer)
			break;
	}

	const uint32_t place = pp_pool_intern(&places->places, pp_buf_view(&steps));

	pp_buf_free(&steps);
	return place;
}

uint32_t pp_places_add(struct pp_places *places, pp_id location)
{
	const uint32_t place = place_of_neighbour(places, location);

	return pp_memo_set(&places->by_location, location, pp_defs_end(places->defs, PP_LOCATION),
			   place ? place : add_place(places, location));
}
