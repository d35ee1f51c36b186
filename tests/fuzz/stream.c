/* The binary stream. Mutations keep the sizes and checksums of frames true. */
#include "fuzz.h"

#include "format/binary/frame.h"

static size_t measure(struct pp_bytes rest)
{
	const size_t size = rest.size < PP_FRAME_HEAD_SIZE
				    ? 0
				    : PP_FRAME_HEAD_SIZE + pp_align8(pp_load_le32(rest.data));

	return size <= rest.size ? size : 0;
}

static void mutate(struct pp_buf *out, struct pp_bytes frame, unsigned int *seed)
{
	const struct pp_bytes payload = { frame.data + PP_FRAME_HEAD_SIZE,
					  pp_load_le32(frame.data) };
	const size_t begin = pp_frame_begin(out), at = (size_t)rand_r(seed) % (payload.size + 1);

	if (rand_r(seed) % 4 || at == payload.size) {
		fuzz_add_mutated(out, payload);
	} else { /* most bytes are varints */
		pp_buf_add(out, payload.data, at);
		pp_buf_varint(out, fuzz_edge_number(seed));
		pp_buf_add(out, payload.data + at + 1, payload.size - at - 1);
	}
	pp_frame_end(out, begin,
		     rand_r(seed) % 64 ? pp_load_le16(frame.data + 4) : rand_r(seed) % 9);
}

static const struct fuzz_container frames = { PP_MAGIC_SIZE, measure, mutate };

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	return fuzz_mutate(&frames, data, size, room, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
				 size_t other_size, uint8_t *out, size_t room, unsigned int seed)
{
	return fuzz_cross(&frames, (struct pp_bytes){ data, size },
			  (struct pp_bytes){ other, other_size }, out, room, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_recording((struct pp_bytes){ data, size });
	return 0;
}
