# What the benchmarks compare against. Neither the product nor its tests need these.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13.16
  - pandas=3.0.6
  - scikit-learn=1.9.1
  - ultralytics=8.4.25
  - pytorch-cpu=2.10.0
  - torchvision=0.25.0=cpu*
  - onnxruntime=1.24.2=*cpu
  - onnx=1.20.0
  - py-opencv=4.13.0=headless*
  - ffmpeg=8.1.1
