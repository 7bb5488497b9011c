// OpenCV's log, which GoCV cannot reach. It goes to standard error unless caught, and it is
// the only sign of damage in a compressed TIFF: the decoder returns what was left of the picture.

#include <cstdio>
#include <cstdlib>
#include <opencv2/core/utils/logger.hpp>

namespace logging = cv::utils::logging;

static thread_local bool failed;

extern "C" void andon_catch_opencv_log() {
    static const bool wanted = std::getenv("OPENCV_LOG_LEVEL");
    logging::internal::replaceWriteLogMessage([](logging::LogLevel level, const char *message) {
        failed |= level <= logging::LOG_LEVEL_ERROR;
        if (wanted) std::fprintf(stderr, "OpenCV: %s\n", message);
    });
    if (logging::getLogLevel() < logging::LOG_LEVEL_ERROR) logging::setLogLevel(logging::LOG_LEVEL_ERROR);
}

// Reports whether OpenCV has logged an error on this thread since the last call.
extern "C" int andon_opencv_logged_error() {
    bool result = failed;
    failed = false;
    return result;
}
