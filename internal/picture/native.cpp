// What GoCV has no call for.

#include <opencv2/core/utils/logger.hpp>
#include <tiffio.h>

extern "C" void andon_silence_opencv() {
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
}

static thread_local bool tiff_failed;

// OpenCV ignores libtiff's errors in compressed data, and returns what was left of the picture.
extern "C" void andon_watch_tiff() {
    TIFFSetErrorHandlerExt([](thandle_t, const char *, const char *, va_list) { tiff_failed = true; });
}

// Reports whether libtiff has failed on this thread since the last call.
extern "C" int andon_tiff_failed() {
    bool failed = tiff_failed;
    tiff_failed = false;
    return failed;
}
