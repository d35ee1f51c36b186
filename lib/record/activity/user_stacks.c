#include "record/activity/user_stacks.h"

#include "base/map.h"
#include "base/search.h"
#include "code/unwind/unwinder.h"
#include "record/activity/lock_functions.h"
#include "record/stacks/stacks.h"

#include <linux/perf_event.h>

enum {
	STACKS_OF_A_PLACE_MAX = 256,
	KNOWN_BEFORE_SWEEP = 4096,
	WORD = 8,
};

/* Of a saved return address, less a signature in its top bits. */
#define ADDRESS_BITS (UINT64_MAX >> 16)

struct known {
	uint64_t number; /* rises, and is never used again */
	struct pp_place_key place;
	struct pp_user_stack found;
	uint32_t earlier; /* 1 + the index of another stack of the place */
	uint64_t digest;
	PP_VEC(uint16_t) slots; /* rising */
};

struct token {
	uint64_t token;
	int32_t pid;
	struct pp_user_stack found;
};

struct pp_user_stacks {
	struct pp_user_stacks_config config;
	struct pp_search_options search;
	struct pp_binaries *binaries;
	struct pp_unwinder *unwinder;
	struct pp_lock_functions locks;
	struct pp_batch row;
	struct pp_notes notes, unsaid; /* the second: of copies that a walk replaces */
	bool has_walk;                 /* the present activity */

	PP_VEC(struct known) known;
	struct pp_map latest; /* place -> 1 + index */
	uint32_t last_number;
	size_t kept;
	struct token *tokens; /* made when the first comes */
	uint64_t lost;
};

struct pp_user_stacks *pp_user_stacks_create(const struct pp_user_stacks_config *config)
{
	struct pp_user_stacks *stacks = pp_alloc(1, sizeof(*stacks));

	stacks->config = *config;
	stacks->binaries = pp_binaries_create(&stacks->search);
	pp_binaries_set_origin(stacks->binaries, (struct pp_origin){ .this_kernel = true });
	stacks->unwinder = pp_unwinder_create(config->defs, stacks->binaries);
	pp_batch_init(&stacks->row, PP_TABLE_RECORDS);
	return stacks;
}

void pp_user_stacks_destroy(struct pp_user_stacks *stacks)
{
	for (size_t i = 0; i < stacks->known.count; i++)
		PP_VEC_FREE(&stacks->known.items[i].slots);
	PP_VEC_FREE(&stacks->known);
	pp_map_free(&stacks->latest);
	pp_unwinder_destroy(stacks->unwinder);
	pp_lock_functions_free(&stacks->locks);
	pp_binaries_destroy(stacks->binaries);
	pp_batch_deinit(&stacks->row);
	pp_notes_free(&stacks->notes);
	pp_notes_free(&stacks->unsaid);
	free(stacks->tokens);
	free(stacks);
}

void pp_user_stacks_feed(struct pp_user_stacks *stacks, const struct pp_item *item)
{
	struct pp_item copy = *item;

	pp_unwinder_feed(stacks->unwinder, &copy, &stacks->notes);
	if (!pp_binaries_are_many(stacks->binaries))
		return;
	pp_unwinder_release_binaries(stacks->unwinder);
	pp_binaries_close_idle(stacks->binaries);
}

static struct pp_place_key place_of(int32_t pid, const struct pp_user_dump *dump)
{
	const struct pp_user_place place = pp_user_dump_place(dump);

	return (struct pp_place_key){ (uint32_t)pid, place.ip, place.sp, place.link };
}

static uint64_t hash_place(const struct pp_place_key *place)
{
	return pp_hash_mix(pp_hash_mix(place->pid << 32, place->ip), place->link);
}

static struct known *known_at(const struct pp_user_stacks *stacks, uint64_t link)
{
	return link ? &stacks->known.items[link - 1] : NULL;
}

static struct known *latest_at(const struct pp_user_stacks *stacks,
			       const struct pp_place_key *place)
{
	return known_at(stacks, pp_map_get(&stacks->latest, hash_place(place), place->sp));
}

static void link_known(struct pp_user_stacks *stacks, size_t index)
{
	struct known *known = &stacks->known.items[index];
	uint64_t *latest = pp_map_at(&stacks->latest, hash_place(&known->place), known->place.sp);

	known->earlier = (uint32_t)*latest;
	*latest = index + 1;
}

static uint64_t word_at(struct pp_bytes bytes, size_t index)
{
	uint64_t word;

	memcpy(&word, bytes.data + WORD * index, WORD);
	return word;
}

static uint32_t extent_of(const struct known *known)
{
	return known->slots.count ? WORD * (known->slots.items[known->slots.count - 1] + 1u) : 0;
}

static uint64_t digest_slots(const struct known *known, struct pp_bytes bytes)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < known->slots.count; i++)
		digest = pp_digest_word(digest, word_at(bytes, known->slots.items[i]));
	return digest;
}

static struct known *find(const struct pp_user_stacks *stacks, int32_t pid,
			  const struct pp_user_dump *dump)
{
	const struct pp_place_key place = place_of(pid, dump);
	struct known *known = latest_at(stacks, &place);

	while (known && (extent_of(known) > dump->bytes.size ||
			 digest_slots(known, dump->bytes) != known->digest))
		known = known_at(stacks, known->earlier);
	return known;
}

uint32_t pp_user_stacks_recognise(const struct pp_user_stacks *stacks, int32_t pid,
				  const struct pp_user_dump *dump)
{
	const struct known *known = find(stacks, pid, dump);

	return known ? (uint32_t)known->number : 0;
}

static bool is_alive(const struct pp_user_stacks *stacks, uint64_t pid)
{
	return stacks->config.is_alive(stacks->config.owner, (int32_t)pid);
}

static void drop_the_dead(struct pp_user_stacks *stacks)
{
	const struct pp_user_stacks_config *config = &stacks->config;

	pp_map_free(&stacks->latest);
	stacks->kept = 0;
	for (size_t i = 0; i < stacks->known.count; i++) {
		struct known known = stacks->known.items[i];

		if (is_alive(stacks, known.place.pid)) {
			stacks->known.items[stacks->kept] = known;
			link_known(stacks, stacks->kept++);
			continue;
		}
		if (config->publish && !known.earlier)
			config->publish(config->listener, &known.place, NULL);
		PP_VEC_FREE(&known.slots);
	}
	stacks->known.count = stacks->kept;
}

static void publish(const struct pp_user_stacks *stacks, const struct pp_place_key *key)
{
	struct pp_place_stacks place = { 0 };

	for (const struct known *known = latest_at(stacks, key);
	     known && place.count < PP_PLACE_STACKS; known = known_at(stacks, known->earlier)) {
		struct pp_slots *slots = &place.stacks[place.count];

		if (known->slots.count > PP_STACK_SLOTS || extent_of(known) > PP_ACTIVITY_DUMP)
			continue;
		*slots = (struct pp_slots){ (uint32_t)known->number, (uint32_t)known->slots.count,
					    known->digest };
		for (size_t i = 0; i < known->slots.count; i++)
			slots->index[i] = known->slots.items[i];
		place.extent = PP_MAX(place.extent, extent_of(known));
		place.count++;
	}
	if (place.count)
		stacks->config.publish(stacks->config.listener, key, &place);
}

/* Every word that equals one of the stack's addresses: the true slots are among them. */
static void find_slots(const struct pp_defs *defs, struct known *known,
		       const struct pp_user_dump *dump)
{
	const bool narrow = dump->abi == PERF_SAMPLE_REGS_ABI_32;
	struct pp_map addresses = { 0 };

	for (pp_id id = known->found.stack; id; id = pp_stack(defs, id).caller) {
		const uint64_t address = pp_location(defs, pp_stack(defs, id).location).address;

		*pp_map_at(&addresses, address, 0) = address != 0;
	}
	for (size_t i = 0; i < dump->bytes.size / WORD; i++) {
		const uint64_t word = word_at(dump->bytes, i);

		if (narrow ? pp_map_get(&addresses, (uint32_t)word, 0) ||
				     pp_map_get(&addresses, word >> 32, 0)
			   : pp_map_get(&addresses, word & ADDRESS_BITS, 0))
			PP_VEC_PUSH(&known->slots, (uint16_t)i);
	}
	pp_map_free(&addresses);
}

static void remember(struct pp_user_stacks *stacks, int32_t pid, const struct pp_user_dump *dump,
		     struct pp_user_stack found)
{
	struct known known = { (uint32_t)(stacks->last_number + 1), place_of(pid, dump), found };
	size_t others = 0;

	for (const struct known *other = latest_at(stacks, &known.place); other;
	     other = known_at(stacks, other->earlier))
		others++;
	if (others >= STACKS_OF_A_PLACE_MAX || !known.number)
		return;
	if (stacks->known.count >= 2 * stacks->kept + KNOWN_BEFORE_SWEEP)
		drop_the_dead(stacks);
	stacks->last_number++;
	find_slots(stacks->config.defs, &known, dump);
	known.digest = digest_slots(&known, dump->bytes);
	PP_VEC_PUSH(&stacks->known, known);
	link_known(stacks, stacks->known.count - 1);
	if (stacks->config.publish)
		publish(stacks, &known.place);
}

static uint64_t layout_at(const struct pp_user_stacks *stacks, const struct pp_activity *activity)
{
	return pp_history_layout(pp_unwinder_history(stacks->unwinder), activity->pid,
				 activity->time);
}

/* After a dlclose() or an exec, the same addresses may be another file's. */
static struct pp_user_stack relocate(struct pp_user_stacks *stacks, struct pp_user_stack *found,
				     const struct pp_activity *activity)
{
	const uint64_t layout = layout_at(stacks, activity);
	struct pp_defs *defs = stacks->config.defs;
	PP_VEC(pp_id) locations = { 0 };

	if (found->layout == layout)
		return *found;
	for (; found->stack; found->stack = pp_stack(defs, found->stack).caller)
		PP_VEC_PUSH(&locations, pp_stack(defs, found->stack).location);
	while (locations.count) {
		pp_id location = locations.items[--locations.count];

		if (pp_location(defs, location).mapping)
			location = pp_history_locate(pp_unwinder_history(stacks->unwinder),
						     activity->pid, activity->time,
						     pp_location(defs, location));
		found->stack = pp_add_stack(defs, (struct pp_stack){ found->stack, location });
	}
	PP_VEC_FREE(&locations);
	found->layout = layout;
	return *found;
}

static struct pp_user_stack unwind(struct pp_user_stacks *stacks,
				   const struct pp_activity *activity,
				   const struct pp_user_dump *dump, pp_id thread)
{
	struct known *known = find(stacks, activity->pid, dump);
	struct pp_batch *row = &stacks->row;

	if (known)
		return relocate(stacks, &known->found, activity);
	pp_batch_clear(row);
	pp_batch_add_row(row);
	pp_batch_set(row, PP_COL_THREAD, thread);
	pp_batch_set(row, PP_COL_TIME, activity->time);
	pp_user_dump_set(dump, row);
	pp_unwinder_feed(stacks->unwinder, &(struct pp_item){ .type = PP_ITEM_ROWS, .batch = row },
			 stacks->has_walk ? &stacks->unsaid : &stacks->notes);

	const struct pp_user_stack found = { pp_get_id(row->col[PP_COL_STACK], 0),
					     (uint32_t)pp_user_dump_second_argument(dump),
					     layout_at(stacks, activity) };

	/* What was cut short by chance must not stand for the whole stack from now on. */
	if (dump->bytes.size && activity->type != PP_ACTIVITY_ASLEEP)
		remember(stacks, activity->pid, dump, found);
	return found;
}

static struct pp_user_stack *numbered(const struct pp_user_stacks *stacks, uint32_t number)
{
	struct known *known = known_at(stacks, PP_VEC_RANK(&stacks->known, number, number));

	return known && known->number == number ? &known->found : NULL;
}

static struct pp_user_stack resolve(struct pp_user_stacks *stacks,
				    const struct pp_activity *activity,
				    const struct pp_user_dump *dump, pp_id thread)
{
	struct pp_user_stack *found = NULL;

	if (activity->stack) {
		found = numbered(stacks, activity->stack);
	} else if (activity->stack_token) {
		if (!stacks->tokens)
			stacks->tokens = pp_alloc(PP_ACTIVITY_TOKENS, sizeof(*stacks->tokens));

		struct token *token = &stacks->tokens[activity->stack_token % PP_ACTIVITY_TOKENS];

		if (dump->abi)
			*token = (struct token){ activity->stack_token, activity->pid,
						 unwind(stacks, activity, dump, thread) };
		found = token->token == activity->stack_token ? &token->found : NULL;
	} else {
		return dump->abi ? unwind(stacks, activity, dump, thread)
				 : (struct pp_user_stack){ 0 };
	}
	stacks->lost += !found && !stacks->has_walk;
	return found ? relocate(stacks, found, activity) : (struct pp_user_stack){ 0 };
}

static pp_id walked(const struct pp_user_stacks *stacks, const struct pp_activity *activity)
{
	const enum pp_walk_occasion occasion = activity->type == PP_ACTIVITY_CALL   ? PP_WALK_CALL
					       : activity->type == PP_ACTIVITY_WAKE ? PP_WALK_WAKE
					       : activity->type == PP_ACTIVITY_ASLEEP
						       ? PP_WALK_ASLEEP
						       : PP_WALK_SWITCH;

	return pp_stacks_of_wait(stacks->config.walks, occasion,
				 (struct pp_thread){ activity->pid, activity->tid },
				 activity->time);
}

/* A copy is unwound even beside a walk, since later activities may refer to it. */
struct pp_user_stack pp_user_stacks_resolve(struct pp_user_stacks *stacks,
					    const struct pp_activity *activity,
					    const struct pp_user_dump *dump, pp_id thread)
{
	const pp_id stack = walked(stacks, activity);

	stacks->has_walk = stack;

	struct pp_user_stack found = resolve(stacks, activity, dump, thread);

	if (stack)
		found.stack = stack;
	return found;
}

bool pp_user_stacks_takes_lock(struct pp_user_stacks *stacks, pp_id stack)
{
	return pp_lock_functions_in(&stacks->locks, stacks->binaries, stacks->config.defs, stack);
}

void pp_user_stacks_carry(struct pp_user_stacks *stacks, struct pp_importer *carry)
{
	const struct pp_id_holder unwinder = pp_unwinder_holder(stacks->unwinder);

	unwinder.carry(unwinder.state, carry);
	pp_lock_functions_forget(&stacks->locks);
	drop_the_dead(stacks);
	for (size_t i = 0; i < stacks->known.count; i++) {
		pp_id *stack = &stacks->known.items[i].found.stack;

		*stack = pp_import(carry, PP_STACK, *stack);
	}
	for (size_t i = 0; stacks->tokens && i < PP_ACTIVITY_TOKENS; i++) {
		struct token *token = &stacks->tokens[i];

		if (token->token && is_alive(stacks, (uint32_t)token->pid))
			token->found.stack = pp_import(carry, PP_STACK, token->found.stack);
		else
			*token = (struct token){ 0 };
	}
}

void pp_user_stacks_report(const struct pp_user_stacks *stacks, struct pp_notes *notes)
{
	pp_notes_add_all(notes, &stacks->notes);
	if (stacks->lost)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "lost-stacks", stacks->lost,
			      "waits or system calls have no stack, as its only copy was lost");
}
