#include <opencv2/core/utils/logger.hpp>

extern "C" void andon_silence_opencv() {
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
}
