// Stands in for ICU's 33 MB of locales and code pages. ICU is linked by libxml2, and that by FFmpeg
// for DASH manifests and SVG, which are no sources of a station. ICU takes data without a valid
// header for missing data, and reports an error to whoever asks for a code page.
_Alignas(16) const char icudt78_dat[64] = {0};
