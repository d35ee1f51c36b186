#include "embedding.h"

#include "base/thread_pool.h"
#include "cli/message.h"
#include "format/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

struct embedding {
	pthread_t thread;
	int input;
	struct pp_defs defs;
	struct pp_reader *reader;
	struct pp_writer *writer;
	struct pp_embedder *embedder;
	struct pp_notes notes;
	int failure;
};

static void put(struct embedding *embedding, const struct pp_item *item)
{
	embedding->failure = pp_writer_put(embedding->writer, item);
}

static void send_files(void *embedding, struct pp_batch *files)
{
	put(embedding, &(struct pp_item){ .type = PP_ITEM_ROWS, .batch = files });
	pp_batch_clear(files);
}

static void *run(void *context)
{
	struct embedding *embedding = context;
	struct pp_item item;

	while (!embedding->failure && pp_reader_next(embedding->reader, &item)) {
		pp_embedder_feed(embedding->embedder, &item, 0, &embedding->notes);
		for (size_t i = 0; item.type == PP_ITEM_END && i < embedding->notes.list.count; i++)
			put(embedding, &(struct pp_item){ .type = PP_ITEM_NOTE,
							  .note = embedding->notes.list.items[i] });
		put(embedding, &item);
	}
	pp_reader_close(embedding->reader);
	return NULL;
}

struct embedding *embedding_start(int fd, const struct pp_write_options *format,
				  enum pp_embed_level level)
{
	struct embedding *embedding = pp_alloc(1, sizeof(*embedding));
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		pp_die(PP_EXIT_FAILED, "--embed: cannot make a pipe: %s", strerror(errno));

	char *path = pp_format("/proc/self/fd/%d", ends[0]);

	pp_defs_init(&embedding->defs);
	embedding->input = ends[1];
	embedding->reader = pp_reader_open(path, &embedding->defs, &(struct pp_read_options){ 0 });
	embedding->writer = pp_writer_create(fd, &embedding->defs, format);
	embedding->embedder = pp_embedder_create(
		&embedding->defs, &(struct pp_embed_options){ .level = level,
							      .send = send_files,
							      .context = embedding });
	close(ends[0]);
	free(path);
	if ((errno = pp_start_thread(&embedding->thread, run, embedding)))
		pp_die(PP_EXIT_FAILED, "--embed: cannot start a thread: %s", strerror(errno));
	return embedding;
}

int embedding_fd(const struct embedding *embedding)
{
	return embedding->input;
}

int embedding_finish(struct embedding *embedding, struct pp_notes *notes, uint64_t *size)
{
	close(embedding->input);
	pthread_join(embedding->thread, NULL);

	const int failure = pp_writer_close(embedding->writer, size);

	pp_notes_add_all(notes, &embedding->notes);
	pp_notes_free(&embedding->notes);
	pp_embedder_destroy(embedding->embedder);
	pp_defs_deinit(&embedding->defs);
	free(embedding);
	return failure;
}
