/* The store: everything that a run's records have said so far. It copies what it keeps. Main
 * thread. */
#pragma once

#include "stream/records.h"

struct profile;

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
/* False for a record that contradicts the ones before it; the store is then as it was. */
bool profile_apply(struct profile *profile, const struct record *record, struct error *error);
/* The stream broke off or went bad. `cause` completes "the result is incomplete: ". */
void profile_mark_incomplete(struct profile *profile, const char *cause);
