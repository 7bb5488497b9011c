# Programs that tests run. Nothing here is linked into bin/andon,
# so FFmpeg can be the GPL build, which encodes H.264 and H.265.
channels: [conda-forge, nodefaults]
dependencies:
  - mosquitto=2.0.20=h1b44611_0
  - ffmpeg=8.1.1=gpl_hee00b0e_901
