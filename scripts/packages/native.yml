# The libraries that bin/andon loads. Each Go binding in go.mod fixes its library's version.
# FFmpeg is the LGPL build, which may be redistributed.
channels: [conda-forge, nodefaults]
dependencies:
  - libopencv=4.13.0=headless_py311h9d119dd_8
  - ffmpeg=8.1.1=lgpl_hf48d43c_401
  - libjpeg-turbo=3.2.0=hb03c661_1
  - libcblas=3.11.0=11_h0358290_openblas
  - libopenblas=0.3.34=pthreads_hf13c14d_2
  - onnxruntime-cpp=1.24.2=hc421db2_0_cpu
  - pkg-config=0.29.2=h1114479_1013
