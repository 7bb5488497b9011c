# The servers that a fleet's hub stands on, for its tests. Nothing here is linked into bin/andon.
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18.6=hcb5e64f_3
  - seaweedfs=4.18=hfc2019e_0
