#include "windows/pe/mapped_image.h"

bool mapped_image_open(struct pe_image *image, HANDLE file)
{
    struct bytes view = windows_map(file);
    if (view.size && pe_image_open(image, view))
        return true;
    windows_unmap(view);
    *image = (struct pe_image){0};
    return false;
}

void mapped_image_close(struct pe_image *image)
{
    windows_unmap(image->file);
    *image = (struct pe_image){0};
}
