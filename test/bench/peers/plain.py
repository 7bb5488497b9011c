"""Usage: plain.py MODEL VIDEO [FRAME...]

OpenCV and ONNX Runtime, with nothing around them. It decodes every frame, and scores all or those
named. Told the right frames, it is the floor for a trigger, which must find them.
"""

import itertools
import sys

from common import Yolo, open_video, report, zone_of

score, video, wanted = Yolo(sys.argv[1]), open_video(sys.argv[2]), set(map(int, sys.argv[3:]))
for number in itertools.count():
    if not video.grab():
        break
    if number in wanted or not wanted:
        report(number, score(zone_of(video.retrieve()[1])))
