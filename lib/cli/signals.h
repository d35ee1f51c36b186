/* The first Ctrl-C asks a tool to wind up; the second ends it. */
#pragma once

#include <signal.h>

/* Installs the handler, and returns the flag that it sets. */
const volatile sig_atomic_t *pp_catch_interrupt(void);
