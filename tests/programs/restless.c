/* Works and naps in turn until it is signalled. With an argument, it ignores being asked to end. */
#include <signal.h>
#include <unistd.h>

__attribute__((noinline)) static void work(void)
{
	for (volatile int i = 0; i < 200000; i++)
		continue;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1) {
		signal(SIGINT, SIG_IGN);
		signal(SIGTERM, SIG_IGN);
	}
	for (;;) {
		work();
		usleep(2000);
	}
}
