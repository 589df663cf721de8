/* The release. The result format has a version of its own, in stream/stream.h. */
#pragma once

#define HOTVIEW_VERSION "0.1.0"
