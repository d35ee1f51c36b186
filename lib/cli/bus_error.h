/* Binaries are mapped, so reading one that has been cut short since raises SIGBUS. */
#pragma once

/* From now on that ends the tool with a message and status 1. */
void pp_catch_bus_error(void);

/* For a handler of SIGBUS: does so if `address` lies in a mapped file, and otherwise returns. */
void pp_explain_bus_error(const void *address);
