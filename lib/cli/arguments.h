/* Parsers for the options that pcap-record and pcap-stat share. */
#pragma once

#include "base/error.h"

/* A list such as 0,2-5, into a struct pp_numbers. */
int pp_parse_numbers(void *numbers, const char *text, struct pp_error *error);

/* A time, into nanoseconds. As in perf, a bare number is milliseconds. */
int pp_parse_milliseconds(void *nanoseconds, const char *text, struct pp_error *error);
