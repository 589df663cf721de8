#include "export/export.h"

#include "base/os.h"

#include <errno.h>

#define DECLARE(name) extern const struct exporter exporter_##name;
#define POINT_AT(name) &exporter_##name,
EXPORTERS(DECLARE)
const struct exporter *const exporters[] = {EXPORTERS(POINT_AT) NULL};

bool export_to_file(const struct exporter *exporter, const struct selection *selection,
                    const char *path, struct error *error)
{
    FILE *out = os_open_file(path, "wb");
    bool ok = out;
    if (out) {
        exporter->write(out, selection);
        ok = !ferror(out);
        ok &= fclose(out) == 0;
    }
    if (ok)
        return true;
    error_fill(error, ERROR_GENERAL, "cannot write %s: %s", path, strerror(errno));
    return error_remedy(error, "Name a file in a folder that exists, is writable and has room.");
}
