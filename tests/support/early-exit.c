/*
 * Linked with --wrap=exit where leaks are checked. A tool that calls exit() has given up, and
 * rightly frees nothing; one that returns from main() is checked.
 */
#include <stdbool.h>

_Noreturn void __real_exit(int status);
_Noreturn void __wrap_exit(int status);
int __lsan_is_turned_off(void);

static bool gave_up;

_Noreturn void __wrap_exit(int status)
{
	gave_up = true;
	__real_exit(status);
}

int __lsan_is_turned_off(void)
{
	return gave_up;
}
