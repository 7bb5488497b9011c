"""Usage: keyframes.py MODEL VIDEO

The floor for a look at each keyframe: no other frame is decoded.
"""

import os
import sys

import cv2
from common import Yolo, open_video, report, zone_of

os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "avdiscard;nonkey"
score, video = Yolo(sys.argv[1]), open_video(sys.argv[2])
while video.grab():
    number = round(video.get(cv2.CAP_PROP_POS_MSEC) * video.get(cv2.CAP_PROP_FPS) / 1000)
    report(number, score(zone_of(video.retrieve()[1])))
