#include "profile/store/samples.h"

void samples_free(struct samples *samples)
{
    array_free(&samples->all);
    array_free(&samples->index.blocks);
}
