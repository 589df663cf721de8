#include "toolkit/canvas.h"

#include "base/text.h"

/* Each glyph is followed by the ASCII that stands for it, so that layouts stay the same. */
static const char ascii_twins[] = "─-│|┌+┐+└+┘+├+┤+┬+┴+┼+╭+╮+╰+╯+━#╸=┃#┊:╌-"
                                  "▸+▾-▴^◂<›>‹<→>←<↑^↓v↳>↔=●*○o•*·.…~✓+✗x×x‖=■#◆*▲^▼v▶>◀<—-–-"
                                  "▏ ▎ ▍ ▌>▋:▊#▉#█#▁_▂.▃,▄-▅=▆+▇*░.▒:▓%▐:";

static uint32_t to_ascii(uint32_t code)
{
    for (const char *at = ascii_twins; *at; at++)
        if (text_next(&at).code == code)
            return (uint32_t)*at;
    return '?';
}

struct area canvas_begin(struct canvas *canvas, int width, int height)
{
    canvas->width = MAX(width, 0);
    canvas->height = MAX(height, 0);
    canvas->cells.count = canvas->zones.count = 0;
    array_extend(&canvas->cells, (size_t)canvas->width * (size_t)canvas->height);
    array_each (cell, &canvas->cells)
        cell->code = ' ';
    canvas->caret_x = -1;
    return (struct area){canvas, 0, 0, canvas->width, canvas->height};
}

struct cell *canvas_cell(const struct canvas *canvas, int x, int y)
{
    return &canvas->cells.items[y * canvas->width + x];
}

int canvas_key_at(const struct canvas *canvas, int x, int y)
{
    for (size_t i = canvas->zones.count; i--;)
        if (area_contains(canvas->zones.items[i].area, x, y))
            return canvas->zones.items[i].key;
    return 0;
}

void canvas_free(struct canvas *canvas)
{
    array_free(&canvas->cells);
    array_free(&canvas->zones);
}

static int clamp(int value, int limit)
{
    return MAX(0, MIN(value, limit));
}

struct area area_part(struct area area, int x, int y, int width, int height)
{
    int left = clamp(x, area.width);
    int top = clamp(y, area.height);
    return (struct area){area.canvas, area.x + left, area.y + top,
                         MAX(0, clamp(x + width, area.width) - left),
                         MAX(0, clamp(y + height, area.height) - top)};
}

struct area area_take_top(struct area *area, int rows)
{
    struct area strip = area_part(*area, 0, 0, area->width, rows);
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

struct area area_take_bottom(struct area *area, int rows)
{
    struct area strip = area_part(*area, 0, area->height - rows, area->width, rows);
    area->height -= strip.height;
    return strip;
}

struct area area_take_left(struct area *area, int columns)
{
    struct area strip = area_part(*area, 0, 0, columns, area->height);
    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

struct area area_take_right(struct area *area, int columns)
{
    struct area strip = area_part(*area, area->width - columns, 0, columns, area->height);
    area->width -= strip.width;
    return strip;
}

struct area area_row(struct area area, int y)
{
    return area_part(area, 0, y, area.width, 1);
}

struct area area_inset(struct area area, int columns, int rows)
{
    return area_part(area, columns, rows, area.width - 2 * columns, area.height - 2 * rows);
}

struct area area_centre(struct area area, int width, int height)
{
    return area_part(area, (area.width - width) / 2, (area.height - height) / 2, width, height);
}

bool area_contains(struct area area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

/* Half of a wide character cannot be shown, so its other half goes with it. */
static void overwrite(struct canvas *canvas, int x, int y, struct cell with)
{
    struct cell *cell = canvas_cell(canvas, x, y);
    if (!cell->code && x > 0)
        cell[-1].code = ' ';
    else if (x + 1 < canvas->width && !cell[1].code)
        cell[1].code = ' ';
    *cell = with;
}

void area_put(struct area *area, int style, uint32_t code, int width)
{
    struct area place = area_take_left(area, width);
    struct canvas *canvas = place.canvas;
    if (!place.height || place.width < width)
        return;
    if (!width) {
        if (place.x > 0 && !canvas->ascii) {
            struct cell *base = canvas_cell(canvas, place.x - 1, place.y);
            base[base->code ? 0 : -1].combining = code;
        }
        return;
    }
    bool replaced = canvas->ascii && code > 0x7f;
    struct cell cell = {replaced ? to_ascii(code) : code, 0, style};
    for (int i = 0; i < width; i++)
        overwrite(canvas, place.x + i, place.y, cell);
    if (width == 2 && !replaced)
        canvas_cell(canvas, place.x + 1, place.y)->code = 0;
}

void area_paint(struct area area, int paper)
{
    for (int y = area.y; y < area.y + area.height; y++) {
        for (int x = area.x; x < area.x + area.width; x++) {
            struct cell *cell = canvas_cell(area.canvas, x, y);
            cell->style = (cell->style & ~PAPER_MASK) | paper;
        }
    }
}

void area_on_click(struct area area, int key)
{
    array_push(&area.canvas->zones, (struct click_zone){area, key});
}

void area_place_caret(struct area area)
{
    if (area.width && area.height) {
        area.canvas->caret_x = area.x;
        area.canvas->caret_y = area.y;
    }
}
