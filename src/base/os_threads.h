/* Apart from os.h, since mingw's pthread.h brings many macros with it. Any thread. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* A thread that has not ended by then is left to itself. */
void os_join_thread(pthread_t thread, uint32_t patience_s);
