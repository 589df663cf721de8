#include "views/rows.h"

void rows_weighed_function(const struct session *session, struct area line,
                           const struct measure *measure, const struct hotspot *hotspot,
                           uint64_t longest)
{
    bool is_roomy = line.width >= 50;
    cells_bar(area_take_right(&line, is_roomy ? line.width / 5 : 0), measure, hotspot->self,
              longest);
    area_take_right(&line, is_roomy);
    cells_weight(area_take_right(&line, is_roomy ? CELLS_WEIGHT_WIDTH : CELLS_SHARE_WIDTH), measure,
                 hotspot->self);
    cells_function(session, &line, hotspot->id, "");
}
