#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *names; /* Each between spaces. */
    double scale;
};

struct measure {
    const struct unit *units; /* The first applies to a bare number. Ends with NULL names. */
    const char *examples;
    bool has_parts; /* As in 1m30s. */
};

static const struct unit time_units[] = {
    {" s sec secs second seconds ", 1e9},
    {" ms msec millisecond milliseconds ", 1e6},
    {" us µs usec ", 1e3},
    {" ns ", 1},
    {" m min mins minute minutes ", 60e9},
    {" h hr hour hours ", 3600e9},
    {NULL, 0},
};
static const struct unit rate_units[] = {{" hz ", 1}, {" k khz ", 1e3}, {NULL, 0}};
static const struct unit size_units[] = {
    {" b bytes ", 1},       {" k kb kib ", 0x1p10}, {" m mb mib ", 0x1p20},
    {" g gb gib ", 0x1p30}, {" t tb tib ", 0x1p40}, {NULL, 0},
};
static const struct unit count_units[] = {{" ", 1}, {NULL, 0}};

static const char *skip_blanks(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Plain decimals only: strtod alone would take signs, hexadecimal, "inf" and "nan". */
static bool read_number(const char **text, double *number)
{
    char digits[32];
    size_t length = strspn(*text, "0123456789.");
    if (!length || length >= sizeof digits)
        return false;
    snprintf(digits, sizeof digits, "%.*s", (int)length, *text);
    char *end;
    *number = strtod(digits, &end);
    *text = skip_blanks(*text + length);
    return !*end;
}

/* 0 when the word is no unit. */
static double read_unit(const char **text, const struct unit *units)
{
    char word[24];
    size_t length = strcspn(*text, "0123456789. \t\r\n");
    if (!length || length > sizeof word - 3)
        return 0;
    snprintf(word, sizeof word, " %.*s ", (int)length, *text);
    for (char *at = word; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    *text = skip_blanks(*text + length);
    while (units->names && !strstr(units->names, word))
        units++;
    return units->scale;
}

static bool read_parts(const char *text, const struct measure *measure, double *total)
{
    double number;
    for (bool first = true;; first = false) {
        if (!read_number(&text, &number))
            return false;
        double scale = first && !*text ? measure->units[0].scale : read_unit(&text, measure->units);
        *total += number * scale;
        if (scale == 0 || !*text || !measure->has_parts)
            return scale != 0 && !*text;
    }
}

static bool read_clock(const char *text, double *total_ns)
{
    double number;
    for (int part = 0; part < 3 && read_number(&text, &number); part++) {
        *total_ns = *total_ns * 60 + number * 1e9;
        if (*text != ':')
            return !*text;
        text++;
    }
    return false;
}

static bool parse(const char *text, const struct measure *measure, uint64_t *value,
                  struct error *error)
{
    const char *start = skip_blanks(text);
    double total = 0;
    bool is_clock = measure->has_parts && strchr(start, ':');
    if (strchr(start, ','))
        error_fill(error, ERROR_USAGE, "the comma in '%s' could mark decimals or thousands", text);
    else if (*start == '-')
        error_fill(error, ERROR_USAGE, "'%s' is negative", text);
    else if (!(is_clock ? read_clock(start, &total) : read_parts(start, measure, &total)))
        error_fill(error, ERROR_USAGE, "cannot read '%s'", text);
    else if (total > 1e18)
        error_fill(error, ERROR_USAGE, "'%s' is too large", text);
    else if (total > 0 && total < 0.5)
        error_fill(error, ERROR_USAGE, "'%s' is too small", text);
    else {
        *value = (uint64_t)(total + 0.5);
        return true;
    }
    return error_remedy(error, "Write it like %s.", measure->examples);
}

bool units_parse_duration(const char *text, uint64_t *ns, struct error *error)
{
    return parse(text, &(struct measure){time_units, "10, 1.5, 500ms or 2m", true}, ns, error);
}

bool units_parse_rate(const char *text, uint64_t *hz, struct error *error)
{
    return parse(text, &(struct measure){rate_units, "997, 199Hz or 4k", false}, hz, error);
}

bool units_parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    return parse(text, &(struct measure){size_units, "500M or 2G", false}, bytes, error);
}

bool units_parse_count(const char *text, uint64_t *count, struct error *error)
{
    if (strchr(text, '.'))
        return error_usage(error, "'%s' is not a whole number", text);
    return parse(text, &(struct measure){count_units, "20", false}, count, error);
}

struct quantity units_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct quantity out = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            out.text[to++] = ',';
        out.text[to++] = digits[from];
    }
    return out;
}

struct quantity units_brief_count(uint64_t count)
{
    if (count < 100000)
        return units_count(count);
    const char *prefix = "kMGTPE";
    double value = (double)count / 1000;
    for (; value >= 999.5; prefix++)
        value /= 1000;
    struct quantity out;
    snprintf(out.text, sizeof out.text, "%.*f%c", (value < 9.995) + (value < 99.95), value,
             *prefix);
    return out;
}

struct quantity units_duration(uint64_t ns)
{
    struct quantity out;
    double seconds = units_seconds(ns);
    if (!ns)
        snprintf(out.text, sizeof out.text, "0s");
    else if (seconds < 0.0009995)
        snprintf(out.text, sizeof out.text, "%.0fus", seconds * 1e6);
    else if (seconds < 0.9995)
        snprintf(out.text, sizeof out.text, "%.0fms", seconds * 1e3);
    else
        snprintf(out.text, sizeof out.text, "%.*fs", (seconds < 99.995) + (seconds < 9999.95),
                 seconds);
    return out;
}

struct quantity units_fine_duration(uint64_t ns)
{
    struct quantity out = units_duration(ns);
    double ms = (double)ns / NS_PER_MS;
    if (!ns)
        snprintf(out.text, sizeof out.text, "0us");
    if (ms >= 0.9995 && ms < 99.95)
        snprintf(out.text, sizeof out.text, "%.*fms", 1 + (ms < 9.995), ms);
    return out;
}

struct quantity units_rough_time(double seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"days", 86400}, {"hours", 3600}, {"minutes", 60}, {"seconds", 1}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && seconds < 2 * units[unit].seconds)
        unit++;
    struct quantity out;
    snprintf(out.text, sizeof out.text, "%.0f %s", MAX(seconds / units[unit].seconds, 2),
             units[unit].name);
    return out;
}

struct quantity units_clock(uint64_t ns)
{
    struct quantity out;
    uint64_t minutes = ns / NS_PER_S / 60;
    unsigned seconds = (unsigned)(ns / NS_PER_S % 60);
    if (minutes < 60)
        snprintf(out.text, sizeof out.text, "%" PRIu64 ":%02u", minutes, seconds);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64 ":%02u:%02u", minutes / 60,
                 (unsigned)(minutes % 60), seconds);
    return out;
}

struct quantity units_size(uint64_t bytes)
{
    static const char *const names[] = {"B", "KB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(names); unit++)
        size /= 1024;
    struct quantity out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && size < 10, size, names[unit]);
    return out;
}

struct quantity units_exact_seconds(uint64_t ns)
{
    struct quantity out;
    int length =
        snprintf(out.text, sizeof out.text, "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S, ns % NS_PER_S);
    while (out.text[length - 1] == '0')
        length--;
    out.text[length - (out.text[length - 1] == '.')] = '\0';
    return out;
}

bool units_parse_percent(const char *text, double *percent, struct error *error)
{
    char *end;
    *percent = strtod(text, &end);
    bool is_number = end > text && *percent >= 0 && *percent < 1e7;
    end += strspn(end, " ");
    return (is_number && !end[*end == '%']) || error_set(error, "'%s' is no percentage", text);
}
