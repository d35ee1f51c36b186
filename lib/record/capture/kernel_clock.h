/* The clock of the kernel's records and of BPF. */
#pragma once

#include <stdint.h>

/* CLOCK_MONOTONIC in nanoseconds, less what a time namespace adds to it. */
uint64_t pp_kernel_now(void);
