"""Usage: frigate_method.py MODEL VIDEO

A lower bound for Frigate, which does not run without its container: FFmpeg at its recommended 5
frames a second and 720p, and one inference a frame. Its motion detection and tracking are left out.
"""

import os
import subprocess
import sys

import cv2
import numpy
from common import Yolo, report, zone_of

WIDTH, HEIGHT = 1280, 720

score, source = Yolo(sys.argv[1]), sys.argv[2]
command = [os.path.join(sys.prefix, "bin", "ffmpeg"), "-loglevel", "error", "-threads", "2"]
if source.startswith("rtsp:"):
    command += ["-rtsp_transport", "tcp"]
command += ["-i", source, "-r", "5", "-vf", f"fps=5,scale={WIDTH}:{HEIGHT}", "-threads", "2"]
with subprocess.Popen([*command, "-f", "rawvideo", "-pix_fmt", "yuv420p", "pipe:"], stdout=subprocess.PIPE) as ffmpeg:
    for number, data in enumerate(iter(lambda: ffmpeg.stdout.read(WIDTH * HEIGHT * 3 // 2), b"")):
        frame = cv2.cvtColor(numpy.frombuffer(data, numpy.uint8).reshape(-1, WIDTH), cv2.COLOR_YUV2BGR_I420)
        report(f"look {number}", score(zone_of(frame)))
sys.exit(ffmpeg.returncode)
