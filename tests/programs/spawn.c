/* spawn N: forks N short processes, each of which names itself and then calls getppid() once. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	char name[16];

	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "child%d", (int)i % 100000);
		if (fork() == 0)
			_exit(prctl(PR_SET_NAME, name) != 0 || getppid() < 0);
		if (i >= 64)
			wait(NULL);
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}
