// Stands in for the shader compiler with which FFmpeg scales frames that are on a Vulkan device.
// A station's frames never are. No compiler can be made, so nothing can go on to use one.
#include <stdlib.h>

void *shaderc_compiler_initialize(void) { return NULL; }

#define UNREACHABLE(name) void shaderc_##name(void) { abort(); }
UNREACHABLE(compile_into_spv)
UNREACHABLE(compile_options_initialize)
UNREACHABLE(compile_options_release)
UNREACHABLE(compile_options_set_generate_debug_info)
UNREACHABLE(compile_options_set_optimization_level)
UNREACHABLE(compile_options_set_target_env)
UNREACHABLE(compile_options_set_target_spirv)
UNREACHABLE(compiler_release)
UNREACHABLE(result_get_bytes)
UNREACHABLE(result_get_compilation_status)
UNREACHABLE(result_get_error_message)
UNREACHABLE(result_get_length)
UNREACHABLE(result_get_num_errors)
UNREACHABLE(result_get_num_warnings)
UNREACHABLE(result_release)
