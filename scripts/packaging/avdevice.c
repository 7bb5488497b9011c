// Stands in for FFmpeg's capture devices, which would bring sound servers, filters and a shader
// compiler along. OpenCV links them, but a station reads devices through OpenCV's own V4L2 code.
#include <errno.h>

void avdevice_register_all(void) {}

int avdevice_list_input_sources(const void *format, const char *name, void *options, void **list) {
  *list = 0;
  return -ENOSYS;
}

void avdevice_free_list_devices(void **list) {}
