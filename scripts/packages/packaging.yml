# Programs that scripts/package runs. Nothing here goes into a package.
channels: [conda-forge, nodefaults]
dependencies:
  - patchelf=0.19.2=hee9eb32_0
  - jq=1.8.2=h280c20c_1
