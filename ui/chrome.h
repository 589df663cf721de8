/* What surrounds a view: the header above it, and the messages and keys below. Each cuts what it
 * draws off the screen. Main thread. */
#pragma once

#include "session.h"

/* The rows around a view when there is nothing unusual to say. */
#define CHROME_ROWS 5

void header_draw(struct session *session, struct area *screen);
void footer_draw(struct session *session, struct area *screen);
