/*
 * Work for the kernel of a test machine, in known amounts.
 *   kernel-work write N         writes 1234 bytes N times to /dev/null
 *   kernel-work hash N MODULE   hashes N blocks of 64 KiB, for which the kernel loads the module
 *   kernel-work leaf N          spends its time in a function without a frame, called N times
 */
#include <fcntl.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static volatile long total;

__attribute__((noinline)) static void leaf(void)
{
	for (int i = 0; i < 50000; i++)
		total += i;
}

__attribute__((noinline)) static void caller(long count)
{
	for (; count > 0; count--, total++)
		leaf();
}

static int open_hash(const char *algorithm)
{
	struct sockaddr_alg address = { AF_ALG, "hash" };
	const int family = socket(AF_ALG, SOCK_SEQPACKET, 0);

	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", algorithm);
	return bind(family, (struct sockaddr *)&address, sizeof(address)) == 0
		       ? accept(family, NULL, NULL)
		       : -1;
}

int main(int argc, char **argv)
{
	static char block[65536];

	if (argc < 3)
		return 2;

	long count = strtol(argv[2], NULL, 10);

	if (!strcmp(argv[1], "leaf")) {
		caller(count);
		return 0;
	}

	const int fd = argc > 3 ? open_hash(argv[3]) : open("/dev/null", O_WRONLY | O_CLOEXEC);
	const ssize_t size = argc > 3 ? (ssize_t)sizeof(block) : 1234;

	while (count > 0 && write(fd, block, (size_t)size) == size)
		count--;
	return count != 0;
}
