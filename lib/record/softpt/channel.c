#include "record/softpt/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 100, /* between looks at whether the recorder is alive */
};

void pp_soft_wake(_Atomic uint32_t *futex)
{
	atomic_fetch_add(futex, 1);
	syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void pp_soft_sleep(_Atomic uint32_t *futex, uint32_t seen, unsigned int milliseconds)
{
	const struct timespec limit = { .tv_nsec = (long)milliseconds * 1000000 };

	syscall(SYS_futex, futex, FUTEX_WAIT, seen, &limit, NULL, 0);
}

static struct pp_soft_channel *map_channel(int fd)
{
	void *memory = mmap(NULL, sizeof(struct pp_soft_channel), PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, sizeof(struct pp_soft_channel), MADV_DONTDUMP);
	return memory;
}

static void init_mutex(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

/* For a mutex that its owner holds for life. */
static bool is_abandoned(pthread_mutex_t *mutex)
{
	const int result = pthread_mutex_trylock(mutex);

	if (result == EOWNERDEAD)
		pthread_mutex_consistent(mutex);
	if (result == EOWNERDEAD || result == 0)
		pthread_mutex_unlock(mutex);
	return result != EBUSY;
}

struct pp_soft_channel *pp_soft_channel_create(int *fd, struct pp_error *error)
{
	struct pp_soft_channel *channel = NULL;

	*fd = memfd_create("soft_pt", MFD_CLOEXEC);
	if (*fd < 0 || ftruncate(*fd, sizeof(*channel)) < 0 || !(channel = map_channel(*fd))) {
		pp_error_set(error,
			     "soft_pt cannot reserve %zu MB of address space: %s; raise ulimit %s",
			     sizeof(*channel) >> 20, strerror(errno),
			     errno == EFBIG    ? "-f"
			     : errno == EMFILE ? "-n"
					       : "-v");
		if (*fd >= 0)
			close(*fd);
		return NULL;
	}
	snprintf(channel->emulator.channel, sizeof(channel->emulator.channel), "/proc/%d/fd/%d",
		 getpid(), *fd);
	init_mutex(&channel->queue_lock);
	init_mutex(&channel->recorder_alive);
	pthread_mutex_lock(&channel->recorder_alive);
	return channel;
}

void pp_soft_channel_close(struct pp_soft_channel *channel, int fd)
{
	channel->closed = true;
	pthread_mutex_unlock(&channel->recorder_alive);
	pp_soft_wake(&channel->room);
	munmap(channel, sizeof(*channel));
	close(fd);
}

static void copy_out(const struct pp_soft_channel *channel, uint64_t from, void *to, size_t size)
{
	const size_t at = from % PP_SOFT_QUEUE_BYTES,
		     first = PP_MIN(size, PP_SOFT_QUEUE_BYTES - at);

	memcpy(to, channel->queue + at, first);
	memcpy((uint8_t *)to + first, channel->queue, size - first);
}

static void copy_in(struct pp_soft_channel *channel, uint64_t to, const void *from, size_t size)
{
	const size_t at = to % PP_SOFT_QUEUE_BYTES, first = PP_MIN(size, PP_SOFT_QUEUE_BYTES - at);

	memcpy(channel->queue + at, from, first);
	memcpy(channel->queue, (const uint8_t *)from + first, size - first);
}

bool pp_soft_channel_take(struct pp_soft_channel *channel, struct pp_soft_message *message,
			  struct pp_buf *payload)
{
	const uint64_t tail = channel->queue_tail;

	copy_out(channel, tail, message, sizeof(*message));
	if (message->payload_size > PP_SOFT_PAYLOAD_MAX || message->ring > PP_SOFT_NO_RING)
		return false;
	payload->size = 0;
	copy_out(channel, tail + sizeof(*message), pp_buf_room(payload, message->payload_size),
		 message->payload_size);
	payload->size = message->payload_size;
	channel->queue_tail = tail + sizeof(*message) + message->payload_size;
	return true;
}

bool pp_soft_ring_has_died(struct pp_soft_ring *ring)
{
	return is_abandoned(&ring->alive);
}

struct pp_soft_channel *pp_soft_channel_open(const char *path)
{
	const int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return NULL;

	struct pp_soft_channel *channel = map_channel(fd);

	close(fd);
	return channel;
}

bool pp_soft_channel_is_open(struct pp_soft_channel *channel)
{
	if (!channel->closed && is_abandoned(&channel->recorder_alive))
		channel->closed = true;
	return !channel->closed;
}

uint32_t pp_soft_channel_claim(struct pp_soft_channel *channel, uint32_t process)
{
	for (uint32_t index = 0; index < PP_SOFT_RINGS && !channel->closed; index++) {
		struct pp_soft_ring *ring = &channel->rings[index];
		uint32_t nobody = 0;

		if (!ring->owner &&
		    atomic_compare_exchange_strong(&ring->owner, &nobody, process)) {
			init_mutex(&ring->alive);
			pthread_mutex_lock(&ring->alive);
			return index;
		}
	}
	channel->untraced_threads++;
	return PP_SOFT_NO_RING;
}

void pp_soft_channel_await(struct pp_soft_channel *channel, _Atomic uint64_t *tail, uint64_t wanted)
{
	for (uint32_t seen = channel->room;
	     (int64_t)(wanted - *tail) > 0 && pp_soft_channel_is_open(channel);
	     seen = channel->room) {
		pp_soft_wake(&channel->work);
		pp_soft_sleep(&channel->room, seen, PATIENCE_MS);
	}
}

void pp_soft_channel_lock(struct pp_soft_channel *channel)
{
	/* A thread that died with the lock had not moved the head, so there is nothing to undo. */
	if (pthread_mutex_lock(&channel->queue_lock) == EOWNERDEAD)
		pthread_mutex_consistent(&channel->queue_lock);
}

void pp_soft_channel_unlock(struct pp_soft_channel *channel)
{
	pthread_mutex_unlock(&channel->queue_lock);
}

void pp_soft_channel_post(struct pp_soft_channel *channel, struct pp_soft_message message,
			  struct pp_bytes payload)
{
	if (channel->closed)
		return;
	message.payload_size = (uint32_t)PP_MIN(payload.size, PP_SOFT_PAYLOAD_MAX);
	pp_soft_channel_lock(channel);

	const uint64_t head = channel->queue_head,
		       end = head + sizeof(message) + message.payload_size;

	pp_soft_channel_await(channel, &channel->queue_tail, end - PP_SOFT_QUEUE_BYTES);
	copy_in(channel, head, &message, sizeof(message));
	if (payload.size)
		copy_in(channel, head + sizeof(message), payload.data, message.payload_size);
	channel->queue_head = end;
	pp_soft_channel_unlock(channel);
}
