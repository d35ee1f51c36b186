#include "base/io/spool.h"

#include "base/file.h"
#include "base/thread_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum {
	PIECE = 1 << 20
};

/* One thread takes in and one gives out. Bytes in memory are older than those in the file. */
struct pp_spool {
	int pipe[2], output;
	size_t memory_limit;
	pthread_t intake, delivery;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct pp_buf memory;
	int file;
	uint64_t file_start, file_end;
	bool ended;
	int failure;
};

static bool spill(struct pp_spool *spool, struct pp_bytes bytes)
{
	struct pp_error ignored;

	if (spool->file < 0)
		spool->file = pp_open_temporary(&ignored);
	if (spool->file < 0 || pp_write_at(spool->file, bytes, spool->file_end) < 0)
		return false;
	spool->file_end += bytes.size;
	return true;
}

/* With no room on disk either, it waits: then the kernel drops records, and counts them. */
static bool enqueue(struct pp_spool *spool, struct pp_bytes bytes)
{
	pthread_mutex_lock(&spool->lock);
	while (!spool->failure) {
		if (!spool->file_end && spool->memory.size < spool->memory_limit) {
			pp_buf_bytes(&spool->memory, bytes);
			break;
		}
		if (spill(spool, bytes))
			break;
		pthread_cond_wait(&spool->changed, &spool->lock);
	}

	const bool wanted = !spool->failure;

	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	return wanted;
}

static void end_input(struct pp_spool *spool)
{
	close(spool->pipe[0]);
	pthread_mutex_lock(&spool->lock);
	spool->ended = true;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
}

static void *take_in(void *context)
{
	struct pp_spool *spool = context;
	uint8_t *piece = pp_alloc(PIECE, 1);
	ssize_t size;

	do
		size = read(spool->pipe[0], piece, PIECE);
	while (size > 0 && enqueue(spool, (struct pp_bytes){ piece, (size_t)size }));
	free(piece);
	end_input(spool);
	return NULL;
}

/* Moves the oldest bytes to `piece`, which is empty. Returns 0 or an errno. */
static int dequeue(struct pp_spool *spool, struct pp_buf *piece)
{
	if (spool->memory.size) {
		const struct pp_buf spare = *piece;

		*piece = spool->memory;
		spool->memory = spare;
		return 0;
	}
	if (pp_read_at(spool->file, piece,
		       PP_MIN((uint64_t)PIECE, spool->file_end - spool->file_start),
		       spool->file_start) < 0)
		return errno;
	fallocate(spool->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)spool->file_start,
		  (off_t)piece->size);
	spool->file_start += piece->size;
	if (spool->file_start == spool->file_end)
		spool->file_start = spool->file_end = 0;
	return 0;
}

static void *give_out(void *context)
{
	struct pp_spool *spool = context;
	struct pp_buf piece = { 0 };

	pthread_mutex_lock(&spool->lock);
	while (!spool->failure && (spool->memory.size || spool->file_end || !spool->ended)) {
		if (!spool->memory.size && !spool->file_end) {
			pthread_cond_wait(&spool->changed, &spool->lock);
			continue;
		}
		piece.size = 0;

		int failure = dequeue(spool, &piece);

		pthread_mutex_unlock(&spool->lock);
		if (!failure && pp_write_all(spool->output, pp_buf_view(&piece)) < 0)
			failure = errno;
		pthread_mutex_lock(&spool->lock);
		spool->failure = failure;
		pthread_cond_broadcast(&spool->changed);
	}
	pthread_mutex_unlock(&spool->lock);
	pp_buf_free(&piece);
	return NULL;
}

static int start_threads(struct pp_spool *spool)
{
	int failure = pp_start_thread(&spool->delivery, give_out, spool);

	if (failure) {
		close(spool->pipe[0]);
	} else if ((failure = pp_start_thread(&spool->intake, take_in, spool))) {
		end_input(spool);
		pthread_join(spool->delivery, NULL);
	}
	return failure;
}

struct pp_spool *pp_spool_create(int fd, size_t memory_limit)
{
	struct pp_spool *spool = pp_alloc(1, sizeof(*spool));

	*spool = (struct pp_spool){ .output = fd,
				    .memory_limit = memory_limit,
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .changed = PTHREAD_COND_INITIALIZER,
				    .file = -1 };
	if (pipe2(spool->pipe, O_CLOEXEC) == 0) {
		fcntl(spool->pipe[1], F_SETPIPE_SZ, PIECE);

		const int failure = start_threads(spool);

		if (!failure)
			return spool;
		close(spool->pipe[1]);
		errno = failure;
	}
	free(spool);
	return NULL;
}

int pp_spool_fd(const struct pp_spool *spool)
{
	return spool->pipe[1];
}

int pp_spool_close(struct pp_spool *spool)
{
	close(spool->pipe[1]);
	pthread_join(spool->intake, NULL);
	pthread_join(spool->delivery, NULL);

	const int failure = spool->failure;

	if (spool->file >= 0)
		close(spool->file);
	pp_buf_free(&spool->memory);
	free(spool);
	return failure;
}
