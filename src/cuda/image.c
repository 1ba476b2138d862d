#include "cuda/image.h"

#include <stddef.h>

#ifdef CUDA_IMAGE_FILE
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "cuda_image_bytes: .incbin \"" CUDA_IMAGE_FILE "\"\n"
        ".popsection");
extern const char cuda_image_bytes[] __attribute__((visibility("hidden")));
#else
static const char *const cuda_image_bytes = NULL;
#endif

const void *cuda_image(void)
{
    return cuda_image_bytes;
}
