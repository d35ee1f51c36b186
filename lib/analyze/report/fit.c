#include "analyze/report/fit.h"

#include "base/compiler.h"

enum {
	TEXT_WIDTH_MIN = 8,
	FUNCTION_WIDTH_MIN = 20, /* while any column can be hidden */
};

/* How narrow a column may get. */
typedef size_t least_width(const struct pp_column_shape *shape);

static size_t with_whole_functions(const struct pp_column_shape *shape)
{
	return shape->text && !shape->function ? PP_MIN(shape->width, TEXT_WIDTH_MIN)
					       : shape->width;
}

static size_t only_arguments(const struct pp_column_shape *shape)
{
	return shape->function ? PP_MIN(shape->width, shape->bare_width) : shape->width;
}

static size_t with_bare_functions(const struct pp_column_shape *shape)
{
	return PP_MIN(with_whole_functions(shape), only_arguments(shape));
}

static size_t still_readable(const struct pp_column_shape *shape)
{
	return shape->function ? PP_MIN(shape->width, FUNCTION_WIDTH_MIN)
			       : with_whole_functions(shape);
}

static size_t at_any_cost(const struct pp_column_shape *shape)
{
	return shape->text ? 1 : shape->width;
}

static size_t total_width(const struct pp_column_shape *shapes, size_t count, least_width *least)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		if (!shapes[i].hidden)
			total += PP_COLUMN_GAP + (least ? least(&shapes[i]) : shapes[i].width);
	return total;
}

/* Takes from the widest that can give, until the row fits. */
static void narrow(struct pp_column_shape *shapes, size_t count, size_t limit, least_width *least)
{
	for (size_t total = total_width(shapes, count, NULL); total > limit; total--) {
		struct pp_column_shape *widest = NULL;

		for (struct pp_column_shape *shape = shapes; shape < shapes + count; shape++)
			if (!shape->hidden && shape->width > least(shape) &&
			    (!widest || shape->width > widest->width))
				widest = shape;
		if (!widest)
			return;
		widest->width--;
	}
}

/* The lowest is hidden first. Keys tell the rows apart, so figures go before them. */
static int worth(const struct pp_column_shape *shape)
{
	return shape->function ? 3 : !shape->varies ? 0 : shape->text ? 2 : 1;
}

/* Never the first column, nor the last that is left beside it. */
static bool hide_one(struct pp_column_shape *shapes, size_t count)
{
	struct pp_column_shape *chosen = NULL;
	size_t shown = 0;

	for (struct pp_column_shape *shape = shapes + 1; shape < shapes + count; shape++) {
		shown += !shape->hidden;
		if (!shape->hidden && (!chosen || worth(shape) <= worth(chosen)))
			chosen = shape;
	}
	if (chosen && shown > 1)
		chosen->hidden = true;
	return shown > 1;
}

void pp_fit_columns(struct pp_column_shape *shapes, size_t count, size_t limit)
{
	for (size_t i = 0; i < count; i++)
		if (shapes[i].bar && total_width(shapes, count, with_bare_functions) > limit)
			shapes[i].hidden = true;
	while (total_width(shapes, count, still_readable) > limit && hide_one(shapes, count))
		continue;
	/* If arguments have to go in any case, the other columns need not suffer for them. */
	if (total_width(shapes, count, with_whole_functions) > limit)
		narrow(shapes, count, limit, only_arguments);
	narrow(shapes, count, limit, with_whole_functions);
	narrow(shapes, count, limit, still_readable);
	narrow(shapes, count, limit, at_any_cost);
}
