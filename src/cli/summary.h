/* The summary as text: what `report` shows by default and `record` closes with. Main thread. */
#pragma once

#include "profile/profile.h"

void summary_print(FILE *out, struct profile *profile);
