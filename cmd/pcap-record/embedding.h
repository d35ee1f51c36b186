/* For --embed: a thread between the recorder and its output, so that reading binaries loses no
 * sample. */
#pragma once

#include "analyze/embed/embedder.h"
#include "format/writer.h"

struct embedding;

/* Borrows `fd`, where the result goes. Exits if it cannot start. */
struct embedding *embedding_start(int fd, const struct pp_write_options *format,
				  enum pp_embed_level level);

/* Where to write the plain binary stream. Once the output has failed, so do writes here. */
int embedding_fd(const struct embedding *embedding);

/* Waits for the rest, and frees it. Returns 0, or the errno of the output's failure. */
PP_CHECKED int embedding_finish(struct embedding *embedding, struct pp_notes *notes,
				uint64_t *size);
