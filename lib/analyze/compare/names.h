/* What stays of a function's name when it is cloned, or moved to another scope. */
#pragma once

/* Both are the caller's to free. */

/* Without a clone's suffix. */
char *pp_name_without_clone(const char *name);

/* Also without scopes, template arguments and parameters. */
char *pp_name_unqualified(const char *name);
