/* pcap-record --check: what this machine and user can record, found out by recording. */
#pragma once

/* Prints a line for each check, or for the one that is named. Returns the exit status. */
int check_machine(const char *name);
