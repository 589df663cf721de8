/* The tutorial's program. It makes up a web server's log, and counts the visitors in it. It is
 * slower than it should be. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DAYS 700
#define LINES_A_DAY 500
#define VISITORS 65536

static char day[LINES_A_DAY * 64];
static char seen[VISITORS];

__attribute__((noinline)) static void read_log(char *text)
{
    for (int line = 0; line < LINES_A_DAY; line++)
        text += sprintf(text, "Visitor-%ld GET /Item/%ld\n", random() % VISITORS, random() % 999);
}

__attribute__((noinline)) static void to_lower_case(char *text)
{
    for (size_t i = 0; i < strlen(text); i++)
        text[i] = (char)tolower(text[i]);
}

__attribute__((noinline)) static long count_new(const char *text)
{
    long count = 0;
    while ((text = strstr(text, "visitor-"))) {
        text += strlen("visitor-");
        long visitor = strtol(text, NULL, 10);
        count += !seen[visitor];
        seen[visitor] = 1;
    }
    return count;
}

int main(void)
{
    long count = 0;
    for (int i = 0; i < DAYS; i++) {
        read_log(day);
        to_lower_case(day);
        count += count_new(day);
    }
    printf("%ld visitors\n", count);
    return 0;
}
