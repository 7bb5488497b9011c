# What the benchmarks compare against. Neither the product nor its tests need these.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13.16
  - pandas=3.0.6
  - scikit-learn=1.9.1
