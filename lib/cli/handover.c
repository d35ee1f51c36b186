#include "cli/handover.h"

#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 1000
};

enum word {
	OFFER,
	ACCEPTANCE
};

/* The lock on `channel` that says `word` about `place`. False if it is no pipe. */
static bool make_lock(struct flock *lock, int channel, int place, enum word word)
{
	struct stat status;

	if (fstat(channel, &status) < 0 || !S_ISFIFO(status.st_mode) || fstat(place, &status) < 0)
		return false;
	*lock = (struct flock){
		.l_type = F_WRLCK,
		.l_start =
			(off_t)(pp_hash_mix(pp_hash_mix(0, status.st_dev), status.st_ino) >> 35) *
				2 +
			word,
		.l_len = 1,
	};
	return true;
}

static bool say(int channel, int place, enum word word)
{
	struct flock lock;

	if (!make_lock(&lock, channel, place, word))
		return false;
	if (word == ACCEPTANCE)
		lock.l_type = F_RDLCK; /* all that the reading end allows */
	return fcntl(channel, F_SETLK, &lock) == 0;
}

static bool is_said(int channel, int place, enum word word)
{
	struct flock lock;

	return make_lock(&lock, channel, place, word) && fcntl(channel, F_GETLK, &lock) == 0 &&
	       lock.l_type != F_UNLCK;
}

static uint64_t unread(int channel)
{
	int size;

	return ioctl(channel, FIONREAD, &size) == 0 ? (uint64_t)size : 0;
}

/* Bytes that wait in the pipe are another writer's, and the reader would take the offer for theirs.
 */
bool pp_handover_offer(int output)
{
	return !unread(output) && say(output, STDERR_FILENO, OFFER);
}

/* A reader that has taken a byte has given its answer. The poll ends early if there is no reader.
 */
bool pp_handover_is_accepted(int output, uint64_t written)
{
	for (int waited = 0; waited < PATIENCE_MS && unread(output) >= written; waited++)
		if (poll(&(struct pollfd){ .fd = output }, 1, 1) > 0)
			break;
	return is_said(output, STDERR_FILENO, ACCEPTANCE);
}

bool pp_handover_accept(int input, int place)
{
	struct flock lock;

	if (!make_lock(&lock, input, place, OFFER))
		return false;
	while (poll(&(struct pollfd){ .fd = input, .events = POLLIN }, 1, -1) < 0 && errno == EINTR)
		continue;
	return is_said(input, place, OFFER) && say(input, place, ACCEPTANCE);
}
