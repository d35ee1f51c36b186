#include "stream/reset.h"

void pp_holders_release(const struct pp_id_holder *holders, size_t count,
			const struct pp_item *item)
{
	for (size_t i = 0; i < count; i++)
		if (holders[i].flush)
			holders[i].flush(holders[i].state, item->type == PP_ITEM_END);
	for (size_t i = 0; i < count && item->type == PP_ITEM_RESET; i++)
		if (holders[i].carry)
			holders[i].carry(holders[i].state, item->carry);
}

void pp_holders_forget(const struct pp_id_holder *holders, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (holders[i].forget)
			holders[i].forget(holders[i].state);
}

void pp_reset_init(struct pp_reset *reset, const struct pp_defs *defs)
{
	pp_defs_init(&reset->successor);
	reset->carry = (struct pp_importer){ defs, &reset->successor };
}

void pp_reset_deinit(struct pp_reset *reset)
{
	pp_importer_forget(&reset->carry);
	pp_defs_deinit(&reset->successor);
}

void pp_reset_complete(struct pp_reset *reset, struct pp_defs *defs)
{
	pp_importer_forget(&reset->carry);
	pp_defs_deinit(defs);
	*defs = reset->successor;
	pp_defs_init(&reset->successor);
}
