/* Names what was unnamed when a result was recorded, from debug info that is at hand now. The file
 * is not changed. Main thread. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

struct profile;

/* The profile must be fully read. With no folders, nothing is done. */
bool symbol_dirs_apply(struct profile *profile, const struct strings *folders, struct error *error);
