/* Quantities as people type and read them. Pure functions. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define NS_PER_DAY (86400 * NS_PER_S)

/* Returned by value, so that it can be used in place: units_count(n).text. */
struct quantity {
    char text[32];
};

/* `2`, `1.5`, `2s`, `500ms`, `3 min`, `1m30s`, `1:30`. A bare number is seconds. */
bool units_parse_duration(const char *text, uint64_t *ns, struct error *error);
/* `997`, `997Hz`, `4k`, `1.5kHz`. */
bool units_parse_rate(const char *text, uint64_t *hz, struct error *error);
/* `4096`, `500M`, `1.5GB`, `2 GiB`, in powers of 1024. */
bool units_parse_size(const char *text, uint64_t *bytes, struct error *error);
/* "5", "2.5%" or "5 %"; not below 0. */
bool units_parse_percent(const char *text, double *percent, struct error *error);
bool units_parse_count(const char *text, uint64_t *count, struct error *error);

struct quantity units_count(uint64_t count);       /* 41,870 */
struct quantity units_brief_count(uint64_t count); /* 41,870, 1.24M */
struct quantity units_duration(uint64_t ns);       /* 850us, 12ms, 8.91s, 312.4s */
struct quantity units_fine_duration(uint64_t ns);  /* 850us, 1.25ms, 17.2ms, 8.91s */
struct quantity units_rough_time(double seconds);  /* 39 minutes */
struct quantity units_clock(uint64_t ns);          /* 0:42, 1:02:03 */
struct quantity units_size(uint64_t bytes);        /* 512 B, 1.4 MB */
struct quantity units_exact_seconds(uint64_t ns);  /* 1.5; reads back as the same duration */

static inline double units_seconds(uint64_t ns)
{
    return (double)ns / (double)NS_PER_S;
}
