#include "format/binary/defs_frame.h"

#include "stream/decoder.h"
#include "stream/schema.h"

enum {
	FRAME_TARGET_SIZE = 1 << 20,
	LOCATION_MEMBERS = 5,
	STACK_RUN = 64,
	MEMORY_CHECK_INTERVAL = 256,
	ORDINARY_DEPTH = 1024,
	INLINING_PER_CALLER = 16, /* levels of inlining that count as one of a stack */
};

/* A definition refers to its own kind by distance. */
static uint64_t to_wire(enum pp_kind kind, pp_id id, const struct pp_member *member,
			const union pp_any_def *def)
{
	const uint64_t value = pp_member_get(member, def);

	if (member->type == PP_MEMBER_I32)
		return pp_zigzag(pp_sign_extend(value, 32));
	if (member->kind == kind)
		return value ? id - value : 0;
	return value;
}

/* Trailing members that are zero are left out. */
static void encode_members(struct pp_buf *out, const struct pp_defs *defs, enum pp_kind kind,
			   pp_id id)
{
	const struct pp_schema *schema = pp_schema(kind);
	uint8_t *count = pp_buf_room(out, 1 + schema->member_count * PP_VARINT_MAX);
	uint8_t *at = count + 1, *end = at;
	union pp_any_def def;

	*count = 0;
	pp_defs_get(defs, kind, id, &def);
	for (size_t i = 0; i < schema->member_count; i++) {
		const uint64_t value = to_wire(kind, id, &schema->members[i], &def);

		at = pp_store_varint(at, value);
		if (value) {
			*count = (uint8_t)(i + 1);
			end = at;
		}
	}
	out->size = (size_t)(end - out->data);
}

/* Not through the schema, which is slow: a memory profile may have a location for every sample. */
static void encode_location(struct pp_buf *out, const struct pp_defs *defs, pp_id id)
{
	const struct pp_location location = pp_location(defs, id);
	const uint64_t offset = location.address - pp_mapping(defs, location.mapping).start;
	uint8_t *count = pp_buf_room(out, 1 + LOCATION_MEMBERS * PP_VARINT_MAX), *at = count + 1;

	at = pp_store_varint(pp_store_varint(at, location.mapping), offset);
	at = pp_store_varint(pp_store_varint(at, location.cpumode), location.role);
	at = pp_store_varint(at, location.frame);
	for (*count = LOCATION_MEMBERS; *count && !at[-1]; --*count)
		at--;
	out->size = (size_t)(at - out->data);
}

/* Likewise: a large profile has millions. */
static inline void encode_stack(struct pp_buf *out, const struct pp_defs *defs, pp_id id)
{
	const struct pp_stack stack = pp_stack(defs, id);
	uint8_t *count = pp_buf_room(out, 1 + 2 * PP_VARINT_MAX);
	uint8_t *at = pp_store_varint(count + 1, stack.location);

	*count = stack.caller ? 2 : 1;
	if (stack.caller)
		at = pp_store_varint(at, id - stack.caller);
	out->size = (size_t)(at - out->data);
}

static void encode_path(struct pp_buf *out, struct pp_path path)
{
	uint8_t *at = pp_buf_room(out, PP_VARINT_MAX + path.length * (1 + 2 * PP_VARINT_MAX));
	uint64_t previous = 0;

	at = pp_store_varint(at, path.length);
	for (size_t i = 0; i < path.length; i++) {
		const struct pp_insn insn = path.insns[i];

		at = pp_store_varint(at, pp_zigzag(insn.location - previous));
		*at++ = insn.size;
		at = pp_store_varint(at, (uint64_t)insn.flags << 6 | insn.kind);
		previous = insn.location;
	}
	out->size = (size_t)(at - out->data);
}

pp_id pp_defs_frame_encode(struct pp_buf *out, const struct pp_defs *defs, enum pp_kind kind,
			   pp_id first)
{
	const size_t limit = out->size + FRAME_TARGET_SIZE;
	const pp_id end = pp_defs_end(defs, kind);
	pp_id id = first;

	pp_buf_varint(out, kind);
	pp_buf_varint(out, first);
	for (; id < end && out->size < limit; id++) {
		if (kind == PP_STRING)
			pp_buf_counted(out, pp_blob(defs, id));
		else if (kind == PP_PATH)
			encode_path(out, pp_path(defs, id));
		else if (kind == PP_LOCATION)
			encode_location(out, defs, id);
		else if (kind == PP_STACK)
			encode_stack(out, defs, id);
		else
			encode_members(out, defs, kind, id);
	}
	return id;
}

struct decoder {
	struct pp_cursor *in;
	struct pp_defs *defs;
	struct pp_numbering *numbering;
	enum pp_kind kind;
	bool renumbered;
	size_t memory_before;
	pp_id wire_id;       /* of the definition being read */
	const char *problem; /* with it, if any */
	PP_VEC(struct pp_insn) insns;
};

static pp_id resolve(struct decoder *decoder, enum pp_kind kind, uint64_t wire)
{
	if (wire <= decoder->numbering->kinds[kind].defined)
		return pp_local_id(&decoder->numbering->kinds[kind], wire);
	decoder->problem = "refers to an id that is not defined yet";
	return 0;
}

static uint32_t inlining_depth(const struct pp_defs *defs, pp_id location)
{
	uint32_t depth = 0;

	for (pp_id frame = pp_location(defs, location).frame; frame;
	     frame = pp_frame(defs, frame).outer)
		depth++;
	return depth;
}

/* Bounds the chains, so that no tool need fear their length. */
static void check_depth(struct decoder *decoder, const union pp_any_def *def, uint64_t parent)
{
	struct pp_numbering *numbering = decoder->numbering;
	const bool stack = decoder->kind == PP_STACK;
	const size_t count = (size_t)decoder->wire_id + 1;
	uint32_t *depths = stack ? PP_VEC_EXTEND(&numbering->stack_depths, count)
				 : PP_VEC_EXTEND(&numbering->frame_depths, count);

	depths[decoder->wire_id] = depths[parent] + 1;
	if (stack && depths[parent] > ORDINARY_DEPTH)
		depths[decoder->wire_id] +=
			inlining_depth(decoder->defs, def->stack.location) / INLINING_PER_CALLER;
	if (depths[decoder->wire_id] >= (stack ? PP_STACK_DEPTH_MAX : PP_INLINE_DEPTH_MAX))
		decoder->problem = "is nested too deeply";
}

static uint64_t from_wire(struct decoder *decoder, const union pp_any_def *def,
			  const struct pp_member *member, uint64_t value)
{
	if (member->type == PP_MEMBER_I32)
		return pp_unzigzag(value);
	if (member->kind == decoder->kind && value) {
		value = value < decoder->wire_id ? decoder->wire_id - value : UINT64_MAX;
		if (value != UINT64_MAX)
			check_depth(decoder, def, value);
	} else if (member->kind == decoder->kind) {
		return 0;
	}
	return member->kind ? resolve(decoder, member->kind, value) : value;
}

static pp_id decode_members(struct decoder *decoder)
{
	const struct pp_schema *schema = pp_schema(decoder->kind);
	const size_t count = pp_cursor_u8(decoder->in);
	union pp_any_def def;

	memset(&def, 0, sizeof(def));
	for (size_t i = 0; i < count; i++) {
		const uint64_t value = pp_cursor_varint(decoder->in);

		if (i < schema->member_count)
			pp_member_set(&schema->members[i], &def,
				      from_wire(decoder, &def, &schema->members[i], value));
	}
	if (decoder->problem || decoder->in->overrun)
		return 0;
	return decoder->renumbered ? pp_defs_intern(decoder->defs, decoder->kind, &def)
				   : pp_defs_append(decoder->defs, decoder->kind, &def);
}

static pp_id decode_location(struct decoder *decoder)
{
	struct pp_cursor in = *decoder->in;
	const size_t count = pp_cursor_u8(&in);
	struct pp_location location = { 0 };

	location.mapping = count > 0 ? resolve(decoder, PP_MAPPING, pp_cursor_varint(&in)) : 0;
	location.address = count > 1 ? pp_cursor_varint(&in) : 0;
	location.cpumode = count > 2 ? (uint32_t)pp_cursor_varint(&in) : 0;
	location.role = count > 3 ? (uint32_t)pp_cursor_varint(&in) : 0;
	location.frame = count > 4 ? resolve(decoder, PP_FRAME, pp_cursor_varint(&in)) : 0;
	for (size_t i = LOCATION_MEMBERS; i < count; i++)
		pp_cursor_varint(&in);
	location.address += pp_mapping(decoder->defs, location.mapping).start;
	*decoder->in = in;
	if (decoder->problem || in.overrun)
		return 0;
	return decoder->renumbered ? pp_add_location(decoder->defs, location)
				   : pp_append_location(decoder->defs, location);
}

static pp_id add_to_pool(const struct decoder *decoder, struct pp_pool *pool, struct pp_bytes bytes)
{
	if (decoder->problem || decoder->in->overrun)
		return 0;
	return decoder->renumbered ? pp_pool_intern(pool, bytes) : pp_pool_append(pool, bytes);
}

struct wire_insn {
	uint64_t step;
	uint8_t size;
	uint64_t detail;
};

static inline struct wire_insn take_insn(struct pp_cursor *in)
{
	struct wire_insn insn;

	if (PP_LIKELY(pp_cursor_left(in) >= 3 && (in->at[0] | in->at[2]) < 0x80)) {
		in->at += 3;
		return (struct wire_insn){ in->at[-3], in->at[-2], in->at[-1] };
	}
	insn.step = pp_cursor_varint(in);
	insn.size = pp_cursor_u8(in);
	insn.detail = pp_cursor_varint(in);
	return insn;
}

static pp_id decode_path(struct decoder *decoder)
{
	const uint64_t length = pp_cursor_varint(decoder->in);
	uint64_t location = 0;

	if (!length || length > PP_PATH_MAX) {
		decoder->problem = "has no instructions, or too many";
		return 0;
	}

	struct pp_insn *insns = PP_VEC_RESERVE(&decoder->insns, length);
	struct pp_cursor in = *decoder->in;

	for (size_t i = 0; i < length; i++) {
		const struct wire_insn insn = take_insn(&in);

		location += pp_unzigzag(insn.step);
		insns[i] = (struct pp_insn){ .location = resolve(decoder, PP_LOCATION, location),
					     .size = insn.size,
					     .kind = insn.detail & 63,
					     .flags = (uint16_t)(insn.detail >> 6) };
	}
	*decoder->in = in;
	return add_to_pool(decoder, &decoder->defs->paths,
			   pp_path_bytes((struct pp_path){ decoder->insns.items, length }));
}

static pp_id decode_one(struct decoder *decoder)
{
	if (decoder->kind == PP_STRING)
		return add_to_pool(decoder, &decoder->defs->strings,
				   pp_cursor_counted(decoder->in));
	if (decoder->kind == PP_LOCATION)
		return decode_location(decoder);
	return decoder->kind == PP_PATH ? decode_path(decoder) : decode_members(decoder);
}

/*
 * Most stacks continue the one before, at an ordinary depth. Takes as many such as come next, but
 * not beyond the next check of the memory.
 */
static void decode_plain_stacks(struct decoder *decoder)
{
	struct pp_numbering *numbering = decoder->numbering;
	const struct pp_kind_numbering *locations = &numbering->kinds[PP_LOCATION];
	pp_id *defined = &numbering->kinds[PP_STACK].defined, found[STACK_RUN];
	const size_t room =
		PP_MIN(MEMORY_CHECK_INTERVAL - 1 - *defined % MEMORY_CHECK_INTERVAL, STACK_RUN);
	struct pp_cursor in = *decoder->in;
	size_t count = 0;

	if (*defined >= numbering->stack_depths.count)
		return;

	const uint32_t depth = numbering->stack_depths.items[*defined];

	while (count < room && depth + count <= ORDINARY_DEPTH && pp_cursor_u8(&in) == 2) {
		const uint64_t location = pp_cursor_varint(&in);

		if (pp_cursor_u8(&in) != 1 || in.overrun || location > locations->defined)
			break;
		found[count++] = pp_local_id(locations, location);
		decoder->in->at = in.at;
	}

	uint32_t *depths = PP_VEC_RESERVE(&numbering->stack_depths, (size_t)*defined + 1 + count);

	for (uint32_t i = 1; i <= count; i++)
		depths[*defined + i] = depth + i;
	pp_append_stacks(decoder->defs, *defined, found, count);
	*defined += (pp_id)count;
	numbering->stack_depths.count = PP_MAX(numbering->stack_depths.count, (size_t)*defined + 1);
}

static uint64_t memory_taken(const struct decoder *decoder)
{
	return decoder->numbering->memory + pp_defs_memory(decoder->defs) - decoder->memory_before;
}

int pp_defs_frame_decode(struct pp_cursor *in, struct pp_defs *defs, struct pp_numbering *numbering,
			 uint64_t memory_max, struct pp_error *error)
{
	const uint64_t kind = pp_cursor_varint(in), first = pp_cursor_varint(in);

	if (kind == PP_NO_KIND)
		return pp_fail(error, "definitions are of no kind");
	if (kind >= PP_KIND_END)
		return pp_fail(error, "definitions are of the unknown kind %ju, " PP_NEEDS_NEWER,
			       (uintmax_t)kind);

	struct pp_kind_numbering *ids = &numbering->kinds[kind];
	struct decoder decoder = { .in = in,
				   .defs = defs,
				   .numbering = numbering,
				   .kind = (enum pp_kind)kind,
				   .memory_before = pp_defs_memory(defs) };
	const char *name = pp_schema(decoder.kind)->name;

	if (first != (uint64_t)ids->defined + 1)
		return pp_fail(error, "%s %ju is defined after %s %u: frames are missing", name,
			       (uintmax_t)first, name, ids->defined);
	if (pp_defs_end(defs, decoder.kind) != first)
		pp_start_renumbering(ids);
	decoder.renumbered = ids->renumbered;
	while (pp_cursor_left(in)) {
		decoder.wire_id = ids->defined + 1;
		if (decoder.wire_id % MEMORY_CHECK_INTERVAL == 0 &&
		    memory_taken(&decoder) > memory_max) {
			decoder.problem =
				"is beyond the limit on definitions for an input of this size";
			break;
		}

		const pp_id local = decode_one(&decoder);

		if (in->overrun)
			decoder.problem = "runs past the end of its frame";
		if (decoder.problem)
			break;
		if (ids->renumbered)
			PP_VEC_PUSH(&ids->local, local);
		ids->defined++;
		if (kind == PP_STACK && !ids->renumbered)
			decode_plain_stacks(&decoder);
	}
	numbering->memory = memory_taken(&decoder);
	PP_VEC_FREE(&decoder.insns);
	return decoder.problem ? pp_fail(error, "%s %u %s", name, decoder.wire_id, decoder.problem)
			       : 0;
}
